"""What all models share: choosing and encoding streams, the training loop, methods and saving."""
