inputs:
  x:
    shape: [2, 10, 12]
    dtype: float32
attrs: {axis: 1}
