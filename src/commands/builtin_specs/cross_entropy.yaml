# The loss of each row of logits; a target of -100 is ignored
inputs:
  - {name: logits, dtype_set: [float32, float16, bfloat16], shape: [T, V]}
  - name: target
    dtype: int64
    shape: [T]
    test_values: np.where(rng.random(shape) < 0.1, -100, rng.integers(0, V, shape))
outputs:
  - {name: loss, shape_rule: loss.shape = target.shape, dtype_rule: loss.dtype = np.float32}
formula: |
  x = logits.astype(np.float32)
  shifted = x - x.max(axis=-1, keepdims=True)
  picked = shifted[np.arange(len(target)), np.maximum(target, 0)]
  loss = np.where(target == -100, 0, np.log(np.exp(shifted).sum(axis=-1)) - picked)
