"""The training data as a step sees it: statistics over chunks of rows, and the engines that run them."""
