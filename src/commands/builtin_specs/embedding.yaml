# Look up a row of a table for each token
inputs:
  - {name: table, dtype_set: [float32, float16, bfloat16], shape: [V, D]}
  - {name: ids, dtype: int64, shape: [T], test_values: "rng.integers(0, V, shape)"}
outputs:
  - {name: y, shape_rule: "y.shape = ids.shape + table.shape[1:]", dtype_rule: y.dtype = table.dtype}
formula: y = table[ids]
