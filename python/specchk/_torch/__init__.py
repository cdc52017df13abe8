"""The part of the package that needs torch. It is imported only for a PyTorch reference or a device."""
