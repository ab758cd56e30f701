"""The ways to start calib: the command, JupyterLab, a page and the demo."""
