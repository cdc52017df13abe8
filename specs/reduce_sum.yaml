schema_version: 1

op:
  name: reduce_sum
  version: "1.0"
  description: Sum over one or more axes.
  category: Reduction
  paradigms: [Reduction]
  error_codes: [shape_mismatch, attribute_value_out_of_range]
  platform_constraints:
    supported_chips: [Ascend910B]

inputs:
  - name: x
    role: tensor
    dtype_set: [float32, float16, bfloat16]
    rank_range: [1, 8]
    # Naming the last axis gives the default axes one answer for every rank.
    shape: {symbolic: ["...batch", N]}
    data_distribution: normal

attributes:
  - name: axes
    type: list[int64]
    default: [-1]
    semantics: The axes to sum over, at least one and none twice. Negative ones count from the end.
    machine_constraint:
      kind: list_of_int_in_range_relative_to_rank
      target: x
      lower_inclusive: "-rank(x)"
      upper_exclusive: "rank(x)"
  - name: keep_dims
    type: bool
    default: false
    semantics: Leave each summed axis in place, with size 1.

outputs:
  - name: y
    shape_rule_kind: numpy_expr
    shape_rule: y.shape = np.reduce_shape(x.shape, axis=axes, keepdims=keep_dims)
    dtype_rule: y.dtype = x.dtype

reduction:
  axis_source: attribute

shape_constraints:
  symbols:
    N: {kind: dim, range: [0, 2147483647]}

dtype_policy:
  promotion: same_as_first_input
  accumulator_dtype: float32
  supported_combinations:
    - {inputs: {x: float32}, outputs: {y: float32}}
    - {inputs: {x: float16}, outputs: {y: float16}}
    - {inputs: {x: bfloat16}, outputs: {y: bfloat16}}

broadcast:
  kind: none

math_semantics:
  formula_kind: numpy_expr
  formula: |
    wide = x.astype(np.promote_types(x.dtype, np.float32))
    y = wide.sum(axis=tuple(axes), keepdims=keep_dims).astype(x.dtype)
  reference_oracle:
    framework: torch
    api: torch.sum
    kwargs: {dim: "${attr.axes}", keepdim: "${attr.keep_dims}"}
    available_for_dtype: [float32, float16, bfloat16]
    absent: false
  invariants:
    - {name: zeros_sum_to_zero, kind: equals_when_input_is_zero, value: 0.0}

numerical_stability:
  required: true
  techniques:
    - name: wide_accumulator
      applies_to: the running sum
      rationale: Adding 1 to 2048 leaves a float16 unchanged.
      anti_pattern_id: AP-007

determinism:
  required: true
  bitwise_reproducible: false
  accumulation_order: stable_in_axis

# atol covers sums that cancel to nearly zero. It suits inputs of about unit size.
numerical_tolerance:
  per_dtype:
    float32: {rtol: 1.0e-5, atol: 1.0e-4, metric: max_relative}
    float16: {rtol: 1.0e-3, atol: 1.0e-3, metric: max_relative}
    bfloat16: {rtol: 8.0e-3, atol: 1.0e-3, metric: max_relative}

boundary_conditions:
  - case: The summed axis has one element
    tags: [reduce_axis_size_1]
    synthesize: {shapes: {x: [5, 1]}, attrs: {keep_dims: true}}
    machine_check: {kind: equals_input}
  - case: Two axes that are not neighbours
    synthesize: {shapes: {x: [3, 5, 7]}, attrs: {axes: [0, -1]}}
    machine_check: {kind: matches_oracle}
  - case: Summing every axis leaves a scalar
    synthesize: {shapes: {x: [5, 7]}, attrs: {axes: [0, 1]}}
    machine_check: {kind: matches_oracle}
  - case: An empty axis sums to zero
    tags: [empty_tensor]
    synthesize: {shapes: {x: [5, 0]}}
    machine_check: {kind: equals, value: 0.0}
  - case: An empty axis that is not summed stays empty
    synthesize: {shapes: {x: [0, 7]}}
    machine_check: {kind: returns_empty}
  - case: A scalar has no axis to sum over
    tags: [rank_zero_scalar]
    synthesize: {shapes: {x: []}}
    machine_check: {kind: raises_error, error_type: shape_mismatch}
  - case: An axis lies beyond the rank
    synthesize: {shapes: {x: [5, 7]}, attrs: {axes: [2]}}
    machine_check: {kind: raises_error, error_type: attribute_value_out_of_range}

extreme_inputs:
  - case: A NaN reaches the sum of its row
    synthesize:
      shapes: {x: [5, 7]}
      patterns: [{pattern: inject_nan_one_element, target: x}]
    machine_check: {kind: nan_propagates}
  - case: A long float16 sum keeps growing past 2048
    synthesize:
      shapes: {x: [4096]}
      dtype: float16
      patterns: [{pattern: all_same(1), target: x}]
    machine_check: {kind: equals, value: 4096.0}
