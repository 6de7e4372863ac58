"""Data held as named arrays: MATLAB and NumPy files."""
