"""Every sentence of a verdict and of the labelling, made from their data for whoever reads."""
