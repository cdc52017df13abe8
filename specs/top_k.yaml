schema_version: 1

op:
  name: top_k
  version: "1.0"
  description: The k largest or smallest elements of the last axis, best first, and their positions.
  category: SortSelect
  paradigms: [SortSelect]
  error_codes: [attribute_value_out_of_range]
  platform_constraints:
    supported_chips: [Ascend910B]

inputs:
  - name: x
    role: tensor
    dtype_set: [float32, float16, bfloat16]
    rank_range: [1, 8]
    shape: {symbolic: ["...batch", N]}

attributes:
  - name: k
    type: int64
    default: 1
    semantics: How many elements to keep from each row.
    machine_constraint: {kind: int_in_range, lower_inclusive: 1}
  - name: largest
    type: bool
    default: true
    semantics: Keep the largest elements, not the smallest. NaN ranks above every number.

outputs:
  - name: values
    shape_rule_kind: numpy_expr
    shape_rule: values.shape = x.shape[:-1] + (k,)
    dtype_rule: values.dtype = x.dtype
  - name: indices
    description: Where each value came from. Among equal values the lower index goes first.
    shape_rule_kind: numpy_expr
    shape_rule: indices.shape = x.shape[:-1] + (k,)
    dtype_rule: indices.dtype = np.int64

shape_constraints:
  symbols:
    N: {kind: dim, range: [1, 2147483647]}
  global_constraints:
    - k <= N

dtype_policy:
  promotion: same_as_first_input
  supported_combinations:
    - {inputs: {x: float32}, outputs: {values: float32, indices: int64}}
    - {inputs: {x: float16}, outputs: {values: float16, indices: int64}}
    - {inputs: {x: bfloat16}, outputs: {values: bfloat16, indices: int64}}

broadcast:
  kind: none

math_semantics:
  formula_kind: numpy_expr
  formula: |
    rising = np.argsort(x, axis=-1, kind="stable")
    # Sorting the mirrored row keeps ties in index order and NaN on top; sorting -x would put NaN last.
    falling = x.shape[-1] - 1 - np.argsort(x[..., ::-1], axis=-1, kind="stable")[..., ::-1]
    indices = (falling if largest else rising)[..., :k].astype(np.int64)
    values = np.take_along_axis(x, indices, axis=-1)
  reference_oracle:
    framework: torch
    api: torch.topk # leaves the order of ties open
    kwargs: {k: "${attr.k}", largest: "${attr.largest}"}
    available_for_dtype: [float32, float16, bfloat16]
    absent: false
  invariants: []

numerical_stability:
  required: false
  techniques: []

determinism:
  required: true
  bitwise_reproducible: true
  accumulation_order: none

# Values are copied, so they must be exact. Unlike bitwise_equal, a tolerance of zero
# also accepts a golden that is stored in a wider type.
numerical_tolerance:
  per_dtype:
    float32: {rtol: 0, atol: 0, metric: max_absolute}
    float16: {rtol: 0, atol: 0, metric: max_absolute}
    bfloat16: {rtol: 0, atol: 0, metric: max_absolute}
    int64: {rtol: 0, atol: 0, metric: bitwise_equal}

boundary_conditions:
  - case: The smallest elements of a batch
    synthesize: {shapes: {x: [3, 5, 7]}, attrs: {k: 2, largest: false}}
    machine_check: {kind: matches_oracle}
  - case: With k=N the whole row is sorted
    tags: [k_eq_n]
    synthesize: {shapes: {x: [5, 7]}, attrs: {k: 7}}
    machine_check: {kind: matches_oracle}
  - case: There are no rows
    synthesize: {shapes: {x: [0, 7]}, attrs: {k: 2}}
    machine_check: {kind: returns_empty}
  - case: Asking for nothing (k=0) is refused
    tags: [k_zero]
    synthesize: {shapes: {x: [5, 7]}, attrs: {k: 0}}
    machine_check: {kind: raises_error, error_type: attribute_value_out_of_range}
  - case: Asking for more than a row holds is refused
    synthesize: {shapes: {x: [5, 7]}, attrs: {k: 8}}
    machine_check: {kind: raises_error, error_type: attribute_value_out_of_range}

extreme_inputs:
  - case: NaN is picked as the largest element
    synthesize:
      shapes: {x: [2, 8]}
      patterns: [{pattern: inject_nan_one_element, target: x}]
    machine_check: {kind: nan_propagates}
  - case: Infinity outranks every finite value
    synthesize:
      shapes: {x: [2, 8]}
      patterns: [{pattern: single_pos_inf, target: x}]
    machine_check: {kind: matches_oracle}
