inputs:
  - {name: a, dtype_set: [float32, float16], shape: [M, K]}
  - {name: b, dtype_set: [float32, float16], shape: [K, N]}
outputs:
  - {name: c, shape_rule: "c.shape = (a.shape[0], b.shape[1])", dtype_rule: c.dtype = a.dtype}
formula: c = a @ b
boundary_conditions:
  - case: The inner sizes differ
    synthesize: {shapes: {a: [2, 3], b: [4, 5]}}
    machine_check: {kind: raises_error, error_type: shape_mismatch}
