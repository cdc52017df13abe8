inputs:
  x:
    shape: [8, 50]
    dtype: float16
attrs: {k: 5}
