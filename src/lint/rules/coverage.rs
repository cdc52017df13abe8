//! Stage 6: the cases that each paradigm calls for.

use super::{Checker, Group, rules};
use crate::spec::{CaseList, DeclaredCase, Spec};

rules! {
    CoverageRule;
    Warning MissingRequiredCase("boundary_min_set.missing_required_case")
        "No case covers a situation that the operator's paradigms call for. A case counts by its tag, or by its \
         title in English or Chinese."
}

pub(in crate::lint) const GROUP: Group = Group { check, rules: &[CoverageRule::ENTRIES] };

/// A case that every operator of some paradigm should have.
struct RequiredCase {
    paradigm: &'static str,
    list: CaseList,
    tag: &'static str,
    about: &'static str,
    /// A title counts if it holds one of these, whatever its case and spaces. `a+b` asks for both parts.
    keywords: &'static str,
}

const OUT_OF_BOUNDS: &str = "索引+越界|ind+outof|ind+out-of|ind+beyond|ind+toolarge";

macro_rules! required_cases {
    ($($paradigm:literal $list:ident $tag:literal $about:literal $keywords:expr;)*) => {
        &[$(RequiredCase { paradigm: $paradigm, list: CaseList::$list, tag: $tag, about: $about, keywords: $keywords }),*]
    };
}

const REQUIRED_CASES: &[RequiredCase] = required_cases! {
    "ArgReduce" Extreme "tie_values" "ties" "tie|等值|equal|duplicate|same";
    "AtomicUpdate" Boundary "index_out_of_bounds" "an index out of range" OUT_OF_BOUNDS;
    "AtomicUpdate" Extreme "index_collision" "colliding indices" "冲突|colli|conflict|duplicate|repeated|same+ind";
    "Broadcast" Boundary "broadcast_size_1" "an axis of size 1" "广播|size-1|size1|sizeone|axisof1|singleton|broadcast+1|broadcast+scalar";
    "Broadcast" Boundary "broadcast_incompatible" "shapes that do not broadcast" "不兼容|不合法|不匹配|incompatible|mismatch|notbroadcast";
    "Contraction" Boundary "k_zero_empty_inner_product" "an empty contracted axis" "k==0|k=0|空内积|empty+inner|empty+contract|nothing+contract|kiszero";
    "Histogram" Boundary "same_bin_collision" "every value in one bin" "同一bin|onebin|samebin|singlebin";
    "IndexGather" Boundary "index_out_of_bounds" "an index out of range" OUT_OF_BOUNDS;
    "IndexGather" Extreme "all_same_index" "identical indices" "相同+索引|same+ind|identical+ind|repeated+ind|duplicate+ind|equal+ind";
    "MaskPredicate" Extreme "mask_all_true" "a mask that is all true" "全true|all+true|every+true";
    "MaskPredicate" Extreme "mask_all_false" "a mask that is all false" "全false|all+false|every+false";
    "NumericalStable" Extreme "fp16_overflow_boundary" "float16 overflow" "上溢|overflow";
    "Padding" Boundary "zero_padding" "no padding" "零padding|zero+pad|nopad|without+pad|pad+0";
    "Padding" Boundary "oversized_padding" "oversized padding" "超大|pad+large|pad+oversize|pad+exceed|pad+huge|pad+wider";
    "Quantization" Extreme "all_zero_input" "an input of zeros" "全零|all+zero|every+zero|zeroinput|zeros";
    "RandomSampling" Extreme "deterministic_with_seed" "a fixed seed" "seed|deterministic";
    "Reduction" Boundary "reduce_axis_size_1" "a reduced axis of size 1" "长度为1|size1|size-1|length1|oneelement|singleelement|sizeone|lengthone";
    "Reduction" Boundary "rank_zero_scalar" "an input of rank 0" "rank=0|标量|rank0|rank-0|rankzero|scalar|0-d";
    "Reduction" Boundary "empty_tensor" "an input without elements" "空tensor|空张量|empty|noelements|norows";
    "ScatterUpdate" Boundary "index_out_of_bounds" "an index out of range" OUT_OF_BOUNDS;
    "SlidingWindow" Boundary "stride_gt_kernel" "a stride above the kernel size" "stride+kernel|stride+window";
    "SortSelect" Boundary "k_zero" "k = 0" "k=0|k==0|kiszero|kis0";
    "SortSelect" Boundary "k_eq_n" "k = N" "k=n|k==n|kequals|whole";
    "Spectral" Boundary "length_power_of_two" "a length that is a power of two" "2幂次|power+two|power+2";
    "Spectral" Boundary "length_not_power_of_two" "a length that is no power of two" "非2幂次|no+power|oddlength|prime";
    "Stateful" Boundary "state_persists_across_calls" "state that is kept between calls" "跨调用|状态保持|state+call|state+persist";
    "VariableOutput" Boundary "empty_output" "an empty output" "空输出|empty|nothing";
    "VariableOutput" Boundary "full_output" "an output at its bound" "满输出|full|bound|nozeros|all+nonzero|all+non-zero";
    "VariableOutput" Boundary "normal_sparse" "an output between the two" "稀疏|sparse|some|half|partial";
};

fn check(spec: &Spec, checker: &mut Checker<'_>) {
    let applies = |required: &&RequiredCase| match required.paradigm {
        paradigm if !spec.has_paradigm(paradigm) => false,
        "Broadcast" => spec.root().at("broadcast.kind").text() != "none",
        "VariableOutput" => !spec.op().counts_outputs_by_attribute,
        _ => true,
    };
    for required in REQUIRED_CASES.iter().filter(applies) {
        let list = spec.root().get(required.list.key());
        if !spec.cases_in(required.list).any(|case| covers(&case, required)) {
            let message =
                format!("{} calls for a case in `{}` about {}", required.paradigm, required.list.key(), required.about);
            checker.report(
                CoverageRule::MissingRequiredCase,
                &list,
                message,
                format!("add one, or mark the one that covers it with `tags: [{}]`", required.tag),
            );
        }
    }
}

fn covers(case: &DeclaredCase<'_>, required: &RequiredCase) -> bool {
    if case.tags.item_texts().any(|tag| tag == required.tag) {
        return true;
    }
    let title: String = case.title.text().to_lowercase().split_whitespace().collect();
    required.keywords.split('|').any(|keyword| keyword.split('+').all(|part| title.contains(part)))
}
