"""The part of the package that needs torch. Nothing imports it until a user gives a PyTorch function."""
