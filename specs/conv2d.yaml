schema_version: 1

op:
  name: conv2d
  version: "1.0"
  description: Grouped 2-D convolution (cross-correlation, the kernel is not flipped) of NCHW images.
  category: SlidingWindow
  paradigms: [SlidingWindow]
  error_codes: [shape_mismatch, attribute_value_out_of_range]
  platform_constraints:
    supported_chips: [Ascend910B]

inputs:
  - name: x
    role: tensor
    layout: NCHW
    dtype_set: [float32, float16, bfloat16]
    rank_range: [4, 4]
    shape: {symbolic: [N, C_in, H, W]}
  - name: weight
    role: tensor
    layout: NCHW
    dtype_set: [float32, float16, bfloat16]
    rank_range: [4, 4]
    shape: {symbolic: [C_out, C_group, KH, KW]}
  - name: bias
    description: One value for each output channel, on the channel axis; 0 when absent.
    role: tensor
    optional: true
    layout: NCHW
    dtype_set: [float32, float16, bfloat16]
    rank_range: [4, 4]
    shape: {symbolic: [1, C_out, 1, 1]}

attributes:
  - name: stride
    type: list[int64]
    default: [1, 1]
    semantics: Step between windows, as [down, across].
    machine_constraint: {kind: list_of_int_in_range, lower_inclusive: 1}
  - name: padding
    type: list[int64]
    default: [0, 0]
    semantics: Zeros added at each edge, as [top and bottom, left and right].
    machine_constraint: {kind: list_of_int_in_range, lower_inclusive: 0}
  - name: dilation
    type: list[int64]
    default: [1, 1]
    semantics: Step between the taps of a window, as [down, across].
    machine_constraint: {kind: list_of_int_in_range, lower_inclusive: 1}
  - name: groups
    type: int64
    default: 1
    semantics: How many independent blocks the channels are split into.
    machine_constraint: {kind: int_in_range, lower_inclusive: 1}

outputs:
  - name: y
    layout: NCHW
    shape_rule_kind: numpy_expr
    shape_rule: |
      # A dilated window covers this many input pixels.
      span_h = dilation[0] * (weight.shape[2] - 1) + 1
      span_w = dilation[1] * (weight.shape[3] - 1) + 1
      out_h = (x.shape[2] + 2 * padding[0] - span_h) // stride[0] + 1
      out_w = (x.shape[3] + 2 * padding[1] - span_w) // stride[1] + 1
      y.shape = (x.shape[0], weight.shape[0], out_h, out_w)
    dtype_rule: y.dtype = x.dtype

shape_constraints:
  symbols:
    N: {kind: dim, range: [0, 2147483647]}
    C_in: {kind: dim, range: [1, 65535]}
    C_out: {kind: dim, range: [1, 65535]}
    C_group: {kind: dim, range: [1, 65535]}
    H: {kind: dim, range: [1, 65535]}
    W: {kind: dim, range: [1, 65535]}
    KH: {kind: dim, range: [1, 255]}
    KW: {kind: dim, range: [1, 255]}
  global_constraints:
    - C_in == C_group * groups
    - C_out % groups == 0
    - The dilated window fits inside the padded image.

dtype_policy:
  promotion: same_as_first_input
  accumulator_dtype: float32
  supported_combinations:
    - {inputs: {x: float32, weight: float32, bias: float32}, outputs: {y: float32}}
    - {inputs: {x: float16, weight: float16, bias: float16}, outputs: {y: float16}}
    - {inputs: {x: bfloat16, weight: bfloat16, bias: bfloat16}, outputs: {y: bfloat16}}

# No input is stretched to fit another.
broadcast:
  kind: none

math_semantics:
  formula_kind: numpy_expr
  formula: |
    wide = np.promote_types(x.dtype, np.float32)
    c_out, c_group, kh, kw = weight.shape
    padded = np.pad(x.astype(wide), [(0, 0), (0, 0), (padding[0],) * 2, (padding[1],) * 2])
    # The first pixel of every window, and every tap's offset from it.
    tops = np.arange(0, padded.shape[2] - dilation[0] * (kh - 1), stride[0])
    lefts = np.arange(0, padded.shape[3] - dilation[1] * (kw - 1), stride[1])
    rows = tops[:, None, None, None] + dilation[0] * np.arange(kh)[:, None]
    cols = lefts[:, None, None] + dilation[1] * np.arange(kw)
    windows = padded[:, :, rows, cols].reshape(len(x), groups, c_group, len(tops), len(lefts), kh, kw)
    filters = weight.astype(wide).reshape(groups, c_out // groups, c_group, kh, kw)
    sums = np.einsum("ngchwij,gocij->ngohw", windows, filters)
    sums = sums.reshape(len(x), c_out, len(tops), len(lefts))
    y = (sums if bias is None else sums + bias).astype(x.dtype)
  reference_oracle:
    framework: torch
    composition:
      - {id: flat_bias, api: torch.flatten, args: [bias]}
      - id: result
        api: torch.nn.functional.conv2d
        args: [x, weight, flat_bias]
        kwargs:
          stride: "${attr.stride}"
          padding: "${attr.padding}"
          dilation: "${attr.dilation}"
          groups: "${attr.groups}"
    output: result
    available_for_dtype: [float32, float16, bfloat16]
    absent: false
  invariants: []

numerical_stability:
  required: true
  techniques:
    - name: wide_accumulator
      applies_to: the sum over a window and its channels
      rationale: A 3 x 3 kernel over 512 channels adds 4608 products, too many for a 16-bit sum.
      anti_pattern_id: AP-007

determinism:
  required: true
  bitwise_reproducible: false
  accumulation_order: tree

# atol covers sums that cancel to nearly zero. It suits inputs of about unit size.
numerical_tolerance:
  per_dtype:
    float32: {rtol: 1.0e-5, atol: 1.0e-4, metric: max_relative}
    float16: {rtol: 1.0e-3, atol: 1.0e-3, metric: max_relative}
    bfloat16: {rtol: 8.0e-3, atol: 1.0e-3, metric: max_relative}

boundary_conditions:
  - case: The kernel covers the whole image
    synthesize:
      shapes: {x: [2, 3, 4, 5], weight: [6, 3, 4, 5], bias: [1, 6, 1, 1]}
    machine_check: {kind: matches_oracle}
  - case: A stride larger than the kernel skips pixels
    tags: [stride_gt_kernel]
    synthesize:
      shapes: {x: [1, 3, 9, 11], weight: [4, 3, 2, 2], bias: [1, 4, 1, 1]}
      attrs: {stride: [3, 4]}
    machine_check: {kind: matches_oracle}
  - case: Padding and dilation differ between the axes
    synthesize:
      shapes: {x: [1, 3, 7, 9], weight: [4, 3, 3, 2], bias: [1, 4, 1, 1]}
      attrs: {padding: [2, 1], dilation: [2, 3]}
    machine_check: {kind: matches_oracle}
  - case: Depthwise, with one group for each channel
    synthesize:
      shapes: {x: [2, 4, 5, 6], weight: [8, 1, 3, 3], bias: [1, 8, 1, 1]}
      attrs: {groups: 4}
    machine_check: {kind: matches_oracle}
  - case: The batch has no images
    synthesize:
      shapes: {x: [0, 3, 5, 6], weight: [4, 3, 3, 3], bias: [1, 4, 1, 1]}
    machine_check: {kind: returns_empty}
  - case: The weight expects another number of channels
    synthesize:
      shapes: {x: [1, 3, 5, 6], weight: [4, 2, 3, 3], bias: [1, 4, 1, 1]}
    machine_check: {kind: raises_error, error_type: shape_mismatch}
  - case: A stride is zero
    synthesize:
      shapes: {x: [1, 3, 5, 6], weight: [4, 3, 3, 3], bias: [1, 4, 1, 1]}
      attrs: {stride: [0, 1]}
    machine_check: {kind: raises_error, error_type: attribute_value_out_of_range}

extreme_inputs:
  - case: A NaN pixel reaches the windows that cover it
    synthesize:
      shapes: {x: [1, 3, 5, 6], weight: [4, 3, 3, 3], bias: [1, 4, 1, 1]}
      patterns: [{pattern: inject_nan_one_element, target: x}]
    machine_check: {kind: nan_propagates}
