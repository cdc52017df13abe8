inputs:
  x: {shape: [2, 3], dtype: float32}
  w: [[1], {shape: 2x2}]
attrs: {axis: 0, sizes: [1, 2]}
outputs:
  y: {dtype: float32, golden_dtype: float64, lengths: [3, 2], mask: y.json, padding: 0, prefix: true, flatten: false}
xfail: the last element is lost
