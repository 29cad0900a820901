"""How well models do on the presets' features, beside skrub and a tuned scikit-learn recipe."""
