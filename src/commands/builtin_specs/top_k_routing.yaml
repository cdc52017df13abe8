# Choose each token's k best experts, with weights that sum to 1
inputs:
  - {name: logits, dtype_set: [float32, float16, bfloat16], shape: [T, Experts]}
attributes:
  - {name: k, type: int64, default: 2, test_values: [1, 2, 4, 8]}
outputs:
  - {name: weights, shape_rule: "weights.shape = (logits.shape[0], k)", dtype_rule: weights.dtype = np.float32}
  - {name: experts, shape_rule: "experts.shape = (logits.shape[0], k)", dtype_rule: experts.dtype = np.int32}
shape_constraints:
  symbols:
    Experts: {kind: dim, test_values: [8, 60, 64, 128, 256]}
  global_constraints: [k <= Experts]
formula: |
  experts = np.argsort(logits, axis=-1)[:, ::-1][:, :k].astype(np.int32)  # The best comes first.
  best = np.take_along_axis(logits, experts, axis=-1).astype(np.float32)
  e = np.exp(best - best[:, :1])
  weights = e / e.sum(axis=-1, keepdims=True)
