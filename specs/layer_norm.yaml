schema_version: 1

op:
  name: layer_norm
  version: "1.0"
  description: Brings each row (the last axis) to mean 0 and variance 1, then scales and shifts it.
  category: ReductionComposite
  paradigms: [Reduction, Broadcast, FusedComposite, NumericalStable]
  paradigm_groups:
    - {kind: fusion, paradigms: [Reduction, Broadcast]}
  error_codes: [shape_mismatch]
  platform_constraints:
    supported_chips: [Ascend910B]

inputs:
  - name: x
    role: tensor
    dtype_set: [float32, float16, bfloat16]
    rank_range: [1, 8]
    shape: {symbolic: ["...batch", D]}
    data_distribution: normal
  - name: gamma
    description: Scale of each column; 1 when absent.
    role: tensor
    optional: true
    dtype_set: [float32, float16, bfloat16]
    rank_range: [1, 1]
    shape: {symbolic: [D]}
    data_distribution: normal
  - name: beta
    description: Shift of each column; 0 when absent.
    role: tensor
    optional: true
    dtype_set: [float32, float16, bfloat16]
    rank_range: [1, 1]
    shape: {symbolic: [D]}
    data_distribution: normal

attributes:
  - name: epsilon
    type: float32
    default: 1.0e-5
    semantics: Added to the variance, so that a constant row does not divide by zero.
    machine_constraint: {kind: float_in_range, lower_inclusive: 1.0e-12}

outputs:
  - name: y
    shape_rule_kind: numpy_expr
    shape_rule: y.shape = x.shape
    dtype_rule: y.dtype = x.dtype
  - name: mean
    description: Mean of each row, kept for the backward pass.
    shape_rule_kind: numpy_expr
    shape_rule: mean.shape = x.shape[:-1]
    dtype_rule: mean.dtype = np.float32
  - name: rstd
    description: 1 / sqrt(variance + epsilon) of each row, kept for the backward pass.
    shape_rule_kind: numpy_expr
    shape_rule: rstd.shape = x.shape[:-1]
    dtype_rule: rstd.dtype = np.float32

reduction:
  axis_source: fixed
  fixed_value: -1

shape_constraints:
  symbols:
    D: {kind: dim, range: [1, 2147483647]}
  global_constraints:
    - gamma and beta are exactly as long as a row of x.

dtype_policy:
  promotion: same_as_first_input
  accumulator_dtype: float32
  supported_combinations:
    - inputs: {x: float32, gamma: float32, beta: float32}
      outputs: {y: float32, mean: float32, rstd: float32}
    - inputs: {x: float16, gamma: float16, beta: float16}
      outputs: {y: float16, mean: float32, rstd: float32}
    - inputs: {x: bfloat16, gamma: bfloat16, beta: bfloat16}
      outputs: {y: bfloat16, mean: float32, rstd: float32}

# gamma and beta repeat over every row of x.
broadcast:
  kind: numpy

math_semantics:
  formula_kind: numpy_expr
  formula: |
    wide = x.astype(np.promote_types(x.dtype, np.float32))
    mean = wide.mean(axis=-1)
    centred = wide - mean[..., None]
    rstd = 1 / np.sqrt((centred * centred).mean(axis=-1) + epsilon)
    unit = centred * rstd[..., None]
    scaled = unit if gamma is None else unit * gamma
    y = (scaled if beta is None else scaled + beta).astype(x.dtype)
  composition:
    primitives:
      - {id: average, op: reduce, inputs: [x], outputs: [mean]}
      - {id: centre, op: elementwise_binary, inputs: [x, mean], outputs: [centred]}
      - {id: mean_square, op: reduce, inputs: [centred], outputs: [variance]}
      - {id: inverse_root, op: elementwise_unary, inputs: [variance], outputs: [rstd]}
      - {id: normalise, op: elementwise_binary, inputs: [centred, rstd], outputs: [unit]}
      - {id: scale, op: elementwise_binary, inputs: [unit, gamma], outputs: [scaled]}
      - {id: shift, op: elementwise_binary, inputs: [scaled, beta], outputs: [y]}
    dataflow:
      intermediates: [centred, variance, unit, scaled]
      no_leak: true
  # torch's own layer_norm takes the row length as an argument, so y is built from parts.
  reference_oracle:
    framework: torch
    composition:
      - {id: row_mean, api: torch.mean, args: [x], kwargs: {dim: -1, keepdim: true}}
      - {id: row_var, api: torch.var, args: [x], kwargs: {dim: -1, keepdim: true, correction: 0}}
      - {id: safe_var, api: torch.add, args: [row_var, "${attr.epsilon}"]}
      - {id: row_std, api: torch.sqrt, args: [safe_var]}
      - {id: centred, api: torch.sub, args: [x, row_mean]}
      - {id: unit, api: torch.div, args: [centred, row_std]}
      - {id: result, api: torch.addcmul, args: [beta, unit, gamma]}
    output: result
    available_for_dtype: [float32, float16, bfloat16]
    absent: false
  invariants:
    - {name: temporaries_stay_inside, kind: no_leak_intermediates}

numerical_stability:
  required: true
  techniques:
    - name: wide_statistics
      applies_to: the mean and the variance
      rationale: The square of 256 already overflows float16.
      anti_pattern_id: AP-007
    - name: centre_before_squaring
      applies_to: the variance
      rationale: E[x^2] - E[x]^2 cancels when the mean is large beside the spread.

determinism:
  required: true
  bitwise_reproducible: false
  accumulation_order: stable_in_axis

numerical_tolerance:
  per_dtype:
    float32: {rtol: 1.0e-4, atol: 1.0e-5, metric: max_relative}
    float16: {rtol: 1.0e-3, atol: 1.0e-3, metric: max_relative}
    bfloat16: {rtol: 8.0e-3, atol: 1.0e-3, metric: max_relative}
  # An entry here outranks per_dtype. The statistics take fewer steps than y, so they get less room.
  per_output:
    mean: {standard: allclose, rtol: 1.0e-5, atol: 1.0e-6}
    rstd: {standard: allclose, rtol: 1.0e-5, atol: 0}

boundary_conditions:
  - case: Rows of one element leave only beta
    tags: [reduce_axis_size_1]
    synthesize: {shapes: {x: [5, 1], gamma: [1], beta: [1]}}
    machine_check: {kind: matches_oracle}
  - case: gamma and beta broadcast over a batch with a size-1 axis
    synthesize: {shapes: {x: [3, 1, 7], gamma: [7], beta: [7]}}
    machine_check: {kind: matches_oracle}
  - case: A single row has scalar statistics
    synthesize: {shapes: {x: [7], gamma: [7], beta: [7]}}
    machine_check: {kind: matches_oracle}
  - case: There are no rows
    tags: [empty_tensor]
    synthesize: {shapes: {x: [0, 7], gamma: [7], beta: [7]}}
    machine_check: {kind: returns_empty}
  - case: A scalar has no row to normalise
    tags: [rank_zero_scalar]
    synthesize: {shapes: {x: [], gamma: [1], beta: [1]}}
    machine_check: {kind: raises_error, error_type: shape_mismatch}
  - case: A gamma of incompatible length does not broadcast
    synthesize: {shapes: {x: [5, 7], gamma: [5], beta: [7]}}
    machine_check: {kind: raises_error, error_type: shape_mismatch}

extreme_inputs:
  - case: The variance of the largest float16 values does not overflow
    tags: [fp16_overflow_boundary]
    synthesize:
      shapes: {x: [2, 8], gamma: [8], beta: [8]}
      dtype: float16
      patterns: [{pattern: min_max_alternate, target: x}]
    machine_check: {kind: matches_oracle}
  - case: A constant row has no variance
    synthesize:
      shapes: {x: [2, 8], gamma: [8], beta: [8]}
      patterns: [{pattern: all_same(3), target: x}]
    machine_check: {kind: matches_oracle}
  - case: A NaN spreads over its row and both statistics
    synthesize:
      shapes: {x: [2, 8], gamma: [8], beta: [8]}
      patterns: [{pattern: inject_nan_one_element, target: x}]
    machine_check: {kind: produces_nan}
