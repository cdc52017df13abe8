schema_version: 1

op:
  name: dynamic_quant
  version: "1.0"
  description: Symmetric int8 quantisation with a scale for each row, so that x is about y * scale.
  category: Quantization
  paradigms: [Quantization]
  error_codes: [shape_mismatch]
  platform_constraints:
    supported_chips: [Ascend910B]

inputs:
  - name: x
    description: Finite values. A row is the last axis.
    role: tensor
    dtype_set: [float32, float16, bfloat16]
    rank_range: [1, 8]
    shape: {symbolic: ["...batch", D]}

attributes: []

outputs:
  - name: y
    description: x / scale, rounded to nearest with ties to even.
    shape_rule_kind: numpy_expr
    shape_rule: y.shape = x.shape
    dtype_rule: y.dtype = np.int8
  - name: scale
    description: The row's largest magnitude over 127, which is 0 for a row of zeros.
    shape_rule_kind: numpy_expr
    shape_rule: scale.shape = x.shape[:-1]
    dtype_rule: scale.dtype = np.float32

shape_constraints:
  symbols:
    D: {kind: dim, range: [1, 2147483647]}

dtype_policy:
  promotion: fixed
  supported_combinations:
    - {inputs: {x: float32}, outputs: {y: int8, scale: float32}}
    - {inputs: {x: float16}, outputs: {y: int8, scale: float32}}
    - {inputs: {x: bfloat16}, outputs: {y: int8, scale: float32}}

broadcast:
  kind: none

math_semantics:
  formula_kind: numpy_expr
  formula: |
    wide = x.astype(np.promote_types(x.dtype, np.float32))
    scale = np.abs(wide).max(axis=-1) / 127
    step = np.where(scale > 0, scale, 1)[..., None]
    y = np.clip(np.rint(wide / step), -127, 127).astype(np.int8)
  # No single torch call both picks the scales and applies them.
  reference_oracle:
    framework: torch
    available_for_dtype: []
    absent: true
  invariants:
    - {name: codes_are_symmetric, kind: range_in, range: [-127, 127]}

numerical_stability:
  required: false
  techniques: []

determinism:
  required: true
  bitwise_reproducible: true
  accumulation_order: none

numerical_tolerance:
  per_dtype:
    int8: {rtol: 0, atol: 0, metric: bitwise_equal}
    float32: {rtol: 1.0e-6, atol: 0, metric: max_relative}
  # A quotient close to a half can round either way, so y may be one code off.
  per_output:
    y: {standard: quant}

boundary_conditions:
  - case: A row of one element uses an end of the range
    synthesize: {shapes: {x: [5, 1]}}
    machine_check: {kind: matches_invariant, name: codes_are_symmetric}
  - case: A single row has a scalar scale
    synthesize: {shapes: {x: [7]}}
    machine_check: {kind: matches_invariant, name: codes_are_symmetric}
  - case: There are no rows
    synthesize: {shapes: {x: [0, 7]}}
    machine_check: {kind: returns_empty}
  - case: An empty row has no largest magnitude
    synthesize: {shapes: {x: [5, 0]}}
    machine_check: {kind: raises_error, error_type: shape_mismatch}

extreme_inputs:
  - case: An all-zero input does not divide by zero
    synthesize:
      shapes: {x: [2, 8]}
      patterns: [{pattern: all_zero, target: x}]
    machine_check: {kind: equals, value: 0}
  - case: The largest float16 values do not wrap around
    synthesize:
      shapes: {x: [2, 8]}
      dtype: float16
      patterns: [{pattern: min_max_alternate, target: x}]
    machine_check: {kind: matches_invariant, name: codes_are_symmetric}
