inputs:
  x:
    shape: [3, 30]
    dtype: float32
attrs: {k: 8, largest: false}
