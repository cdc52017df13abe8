inputs:
  x:
    shape: [8, 12]
    dtype: bool
