"""The transform route: its options, its replies, and the handler that the gateway calls directly."""
