"""The Featurizers service. It installs as `featurizers_server`."""
