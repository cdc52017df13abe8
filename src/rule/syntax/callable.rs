//! Everything that a rule may call.

const UNLIMITED: usize = usize::MAX;

pub(in crate::rule) struct Signature {
    /// Every spelling, the usual one first.
    pub names: &'static [&'static str],
    pub min_arguments: usize,
    pub max_arguments: usize,
    pub keywords: &'static [&'static str],
}

macro_rules! callables {
    ($kind:ident { $($variant:ident $names:expr, $min_arguments:literal..=$max_arguments:expr, $keywords:expr;)* }) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub(in crate::rule) enum $kind {
            $($variant,)*
        }

        impl $kind {
            pub(super) const ALL: &[Self] = &[$(Self::$variant),*];

            pub(in crate::rule) fn signature(self) -> Signature {
                match self {
                    $(Self::$variant => Signature {
                        names: &$names,
                        min_arguments: $min_arguments,
                        max_arguments: $max_arguments,
                        keywords: &$keywords,
                    },)*
                }
            }
        }
    };
}

callables!(Function {
    Len ["len"], 1..=1, [];
    Abs ["abs"], 1..=1, [];
    Min ["min"], 1..=UNLIMITED, ["default"];
    Max ["max"], 1..=UNLIMITED, ["default"];
    Sum ["sum"], 1..=2, ["start"];
    Range ["range"], 1..=3, [];
    Tuple ["tuple"], 0..=1, [];
    List ["list"], 0..=1, [];
    Int ["int"], 1..=1, [];
    Float ["float", "np.float64"], 1..=1, [];
    Float32 ["np.float32"], 1..=1, [];
    Bool ["bool"], 1..=1, [];
    Round ["round"], 1..=2, [];
    Divmod ["divmod"], 2..=2, [];
    Zip ["zip"], 0..=UNLIMITED, ["strict"];
    Enumerate ["enumerate"], 1..=2, ["start"];
    Sorted ["sorted"], 1..=1, ["reverse"];
    Reversed ["reversed"], 1..=1, [];
    All ["all"], 1..=1, [];
    Any ["any"], 1..=1, [];
    BroadcastShapes ["np.broadcast_shapes"], 1..=UNLIMITED, [];
    ReduceShape ["np.reduce_shape"], 1..=1, ["axis", "keepdims"];
    NumpyProd ["np.prod", "prod"], 1..=1, [];
    Prod ["math.prod"], 1..=1, ["start"];
    Ceil ["math.ceil"], 1..=1, [];
    Floor ["math.floor"], 1..=1, [];
    NumpyCeil ["np.ceil"], 1..=1, [];
    NumpyFloor ["np.floor"], 1..=1, [];
    PromoteTypes ["np.promote_types"], 2..=2, [];
    ResultType ["np.result_type"], 1..=UNLIMITED, [];
    Rank ["rank"], 1..=1, [];
});

callables!(Method {
    Append ["append"], 1..=1, [];
    Insert ["insert"], 2..=2, [];
    Pop ["pop"], 0..=1, [];
    Extend ["extend"], 1..=1, [];
    Index ["index"], 1..=1, [];
    Count ["count"], 1..=1, [];
    Split ["split"], 0..=1, [];
});

impl Method {
    pub(super) fn name(self) -> &'static str {
        self.signature().names[0]
    }

    pub(super) fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|method| method.name() == name)
    }
}
