schema_version: 1

op:
  name: softmax
  version: "1.0"
  description: Exponentials scaled so that they sum to 1 along an axis.
  category: ReductionComposite
  paradigms: [Reduction, FusedComposite, NumericalStable]
  error_codes: [shape_mismatch, attribute_value_out_of_range]
  platform_constraints:
    supported_chips: [Ascend910B]

inputs:
  - name: x
    role: tensor
    dtype_set: [float32, float16, bfloat16]
    rank_range: [1, 8]
    shape: {symbolic: ["...batch", N]}
    data_distribution: normal

attributes:
  - name: axis
    type: int64
    default: -1
    semantics: The axis to normalise along. A negative one counts from the end.
    machine_constraint:
      kind: int_in_range_relative_to_rank
      target: x
      lower_inclusive: "-rank(x)"
      upper_exclusive: "rank(x)"

outputs:
  - name: y
    shape_rule_kind: numpy_expr
    shape_rule: y.shape = x.shape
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
    peak = wide.max(axis=axis, keepdims=True, initial=-np.inf)
    weights = np.exp(wide - peak)
    y = (weights / weights.sum(axis=axis, keepdims=True)).astype(x.dtype)
  composition:
    primitives:
      - {id: find_peak, op: reduce, inputs: [x], outputs: [peak]}
      - {id: lower, op: elementwise_binary, inputs: [x, peak], outputs: [lowered]}
      - {id: exponentiate, op: elementwise_unary, inputs: [lowered], outputs: [weights]}
      - {id: add_up, op: reduce, inputs: [weights], outputs: [total]}
      - {id: divide, op: elementwise_binary, inputs: [weights, total], outputs: [y]}
    dataflow:
      intermediates: [peak, lowered, weights, total]
      no_leak: true
  reference_oracle:
    framework: torch
    api: torch.softmax
    kwargs: {dim: "${attr.axis}"}
    available_for_dtype: [float32, float16, bfloat16]
    absent: false
  invariants:
    - {name: is_a_probability, kind: range_in, range: [0.0, 1.0]}
    - name: weights_total_one
      kind: reduce_equals
      reducer: sum
      axis: "${attr.axis}"
      value: 1.0
      tolerance_inherit: true

numerical_stability:
  required: true
  techniques:
    - name: subtract_the_peak
      applies_to: the argument of exp
      rationale: exp overflows float16 from about 11.1 and float32 from about 88.7.
      anti_pattern_id: AP-004

determinism:
  required: true
  bitwise_reproducible: false
  accumulation_order: stable_in_axis

# Outputs average 1 / N, so atol must be tiny: with 1.0e-3, a long row of zeros could pass.
numerical_tolerance:
  per_dtype:
    float32: {rtol: 1.0e-5, atol: 1.0e-9, metric: max_relative}
    float16: {rtol: 1.0e-3, atol: 1.0e-7, metric: max_relative}
    bfloat16: {rtol: 8.0e-3, atol: 1.0e-7, metric: max_relative}

boundary_conditions:
  - case: An axis of one element gets all the weight
    tags: [reduce_axis_size_1]
    synthesize: {shapes: {x: [5, 1]}}
    machine_check: {kind: equals, value: 1.0}
  - case: The axis is not the last
    synthesize: {shapes: {x: [3, 5, 7]}, attrs: {axis: 1}}
    machine_check: {kind: matches_oracle}
  - case: The axis is empty
    tags: [empty_tensor]
    synthesize: {shapes: {x: [5, 0]}}
    machine_check: {kind: returns_empty}
  - case: A scalar has no axis to normalise
    tags: [rank_zero_scalar]
    synthesize: {shapes: {x: []}}
    machine_check: {kind: raises_error, error_type: shape_mismatch}
  - case: The axis lies beyond the rank
    synthesize: {shapes: {x: [5, 7]}, attrs: {axis: -3}}
    machine_check: {kind: raises_error, error_type: attribute_value_out_of_range}

extreme_inputs:
  - case: The largest float16 logits do not overflow
    tags: [fp16_overflow_boundary]
    synthesize:
      shapes: {x: [2, 8]}
      dtype: float16
      patterns: [{pattern: all_same(65504), target: x}]
    machine_check: {kind: equals, value: 0.125}
  - case: A logit masked with -inf gets no weight
    synthesize:
      shapes: {x: [2, 8]}
      patterns: [{pattern: single_neg_inf, target: x}]
    machine_check: {kind: matches_oracle}
  - case: A fully masked row is NaN
    synthesize:
      shapes: {x: [2, 8]}
      patterns: [{pattern: all_neg_inf, target: x}]
    machine_check: {kind: produces_nan}
