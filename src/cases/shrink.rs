//! Looks for the smallest legal case that still fails.

use super::{Case, Design, Fill, Maker, Observation};
use crate::diagnostic::Result;
use crate::spec::{AttributeDomain, InputDomain};

/// The sizes to try first. A bug that needs a tail shows just above a power of two, and one that needs a full tile at it.
const LADDER: [u64; 19] = [1, 2, 3, 4, 5, 8, 9, 16, 17, 32, 33, 64, 65, 128, 129, 256, 257, 512, 513];

pub(crate) struct Shrunk<Evidence> {
    /// What the launch of the smallest failing case left. `None` if no smaller case failed.
    pub evidence: Option<Evidence>,
    /// A case that is one smaller on some axis, and passes.
    pub passing_neighbour: Option<Design>,
    /// Every case that was tried.
    pub observations: Vec<Observation>,
    /// A case that passed fails with other values, so no size decides.
    pub depends_on_values: bool,
}

/// Runs a case. It says whether the case fails at all, and gives evidence if it fails as the first one did.
pub(crate) type Launch<'l, Evidence> = &'l mut dyn FnMut(Case) -> Result<(bool, Option<Evidence>)>;

struct Shrinker<'m, 'a, 'l, Evidence> {
    maker: &'m Maker<'a>,
    launch: Launch<'l, Evidence>,
    evidence: Option<Evidence>,
    max_launches: usize,
    best: Design,
    tried: Vec<(Design, bool)>,
    launches: usize,
}

pub(crate) fn shrink<Evidence>(
    maker: &Maker,
    (start, passing): (Design, &[&Design]),
    max_launches: usize,
    launch: Launch<Evidence>,
) -> Result<Shrunk<Evidence>> {
    let mut shrinker =
        Shrinker { maker, launch, max_launches, best: start, evidence: None, tried: Vec::new(), launches: 0 };
    while shrinker.simplify()? | shrinker.cut_sizes()? {}
    shrinker.probe()?;
    let Shrinker { best, tried, .. } = &shrinker;
    let neighbours = size_classes(best)
        .into_iter()
        .filter(|class| class.size > 1)
        .map(|class| class.resized(best, class.size - 1).describe());
    let passed = |wanted: String| {
        tried.iter().find(|(design, fails)| !fails && design.describe() == wanted).map(|(design, _)| design.clone())
    };
    let neighbour = neighbours.filter_map(passed).next();
    let observations = tried.iter().map(|(design, fails)| Observation::new(maker, design, *fails)).collect();
    // The fewer elements a case has, the likelier it is to pass by chance.
    let others = tried.iter().filter(|(_, fails)| !fails).map(|(design, _)| design).chain(passing.iter().copied());
    let smallest = others.filter(|design| design.elements() > 0).min_by_key(|design| design.elements()).cloned();
    let mut depends_on_values = false;
    for design in neighbour.iter().chain(&smallest) {
        depends_on_values = depends_on_values || shrinker.fails_with_other_values(design)?;
    }
    let passing_neighbour = neighbour.filter(|_| !depends_on_values);
    Ok(Shrunk { evidence: shrinker.evidence, passing_neighbour, observations, depends_on_values })
}

/// Axes that have one size, and change together. Each is an input, a member and an axis.
struct SizeClass {
    size: u64,
    axes: Vec<(usize, usize, usize)>,
}

impl SizeClass {
    fn resized(&self, design: &Design, size: u64) -> Design {
        let mut resized = design.clone();
        self.axes.iter().for_each(|&(input, member, axis)| resized.inputs[input].shapes[member][axis] = size);
        resized
    }
}

/// All the axes of each size, and then each axis and each pair of them alone, in case the sizes were equal by chance.
fn size_classes(design: &Design) -> Vec<SizeClass> {
    const MAX_TO_SPLIT: usize = 4;
    let mut classes: Vec<SizeClass> = Vec::new();
    for (input, planned) in design.inputs.iter().enumerate() {
        for (member, shape) in planned.shapes.iter().enumerate() {
            for (axis, &size) in shape.iter().enumerate() {
                match classes.iter_mut().find(|class| class.size == size) {
                    Some(class) => class.axes.push((input, member, axis)),
                    None => classes.push(SizeClass { size, axes: vec![(input, member, axis)] }),
                }
            }
        }
    }
    classes.sort_by_key(|class| std::cmp::Reverse(class.size));
    let parts = classes.iter().filter(|class| class.axes.len() <= MAX_TO_SPLIT).flat_map(|class| {
        let subsets = (1..(1u32 << class.axes.len()) - 1).filter(|subset| subset.count_ones() <= 2);
        subsets.map(|subset| SizeClass {
            size: class.size,
            axes: (0..).zip(&class.axes).filter(|(bit, _)| subset >> bit & 1 == 1).map(|(_, axis)| *axis).collect(),
        })
    });
    let parts: Vec<SizeClass> = parts.collect();
    classes.into_iter().chain(parts).collect()
}

impl<Evidence> Shrinker<'_, '_, '_, Evidence> {
    /// Whether the design is legal and fails in the same way. An illegal one costs no launch.
    fn fails(&mut self, design: &Design) -> Result<Option<(Design, Evidence)>> {
        let known = design.describe();
        if self.launches >= self.max_launches || self.tried.iter().any(|(tried, _)| tried.describe() == known) {
            return Ok(None);
        }
        self.maker.context.check_cancelled()?;
        let Some(case) = self.maker.remake(design, &self.best) else { return Ok(None) };
        self.launches += 1;
        let design = case.design.clone();
        let (fails, evidence) = (self.launch)(case)?;
        self.tried.push((design.clone(), fails));
        Ok(evidence.map(|evidence| (design, evidence)))
    }

    /// Whether a design that passed fails in the same way with other ordinary values, or with those of one sign.
    fn fails_with_other_values(&mut self, design: &Design) -> Result<bool> {
        const DRAWS: usize = 8;
        for draw in 0..DRAWS.min(self.max_launches / 3) {
            let mut other = Design { name: format!("{} {draw}", design.name), ..design.clone() };
            match draw {
                0 if other.values.fill == Fill::Unit && !other.values.is_positive => other.values.fill = Fill::Negative,
                1 if other.values.fill == Fill::Unit => other.values.is_positive = true,
                _ => {}
            }
            if let Ok(case) = self.maker.make(&other)
                && (self.launch)(case)?.1.is_some()
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn try_instead(&mut self, design: Design) -> Result<bool> {
        let Some((failing, evidence)) = self.fails(&design)? else { return Ok(false) };
        (self.best, self.evidence) = (failing, Some(evidence));
        Ok(true)
    }

    /// Tries ordinary values, fewer inputs, default attributes and fewer axes.
    fn simplify(&mut self) -> Result<bool> {
        let mut is_simpler = false;
        'again: loop {
            for design in self.simpler_designs() {
                if self.try_instead(design)? {
                    is_simpler = true;
                    continue 'again;
                }
            }
            return Ok(is_simpler);
        }
    }

    fn simpler_designs(&self) -> Vec<Design> {
        let (best, mut designs) = (&self.best, Vec::new());
        let mut change = |change: &dyn Fn(&mut Design)| {
            let mut design = best.clone();
            change(&mut design);
            designs.extend((design.describe() != best.describe()).then_some(design));
        };
        change(&|design| (design.values.fill, design.values.damping, design.patterns) = (Fill::Unit, 0, Vec::new()));
        for (position, input) in best.inputs.iter().enumerate() {
            if self.maker.spec.declared.inputs.get(&input.name).is_some_and(|declared| declared.is_optional()) {
                change(&|design| drop(design.inputs.remove(position)));
            }
        }
        change(&|design| {
            design.inputs.iter_mut().filter(|input| input.shapes.len() > 1).for_each(|input| drop(input.shapes.pop()))
        });
        for (position, attribute) in
            self.maker.attributes.iter().enumerate().filter(|(_, attribute)| !attribute.is_required())
        {
            let reset = |design: &mut Design| design.attributes[position].1 = attribute.default.clone();
            change(&reset);
            // An attribute such as `transpose_a` goes with the order of an input's axes.
            for input in (0..best.inputs.len())
                .filter(|_| attribute.choices.is_some() && best.attributes[position].1 != attribute.default)
            {
                change(&|design| {
                    reset(design);
                    design.inputs[input].shapes.iter_mut().for_each(|shape| {
                        shape
                            .iter_mut()
                            .rev()
                            .take(2)
                            .reduce(|last, other| (std::mem::swap(last, other), other).1)
                            .map_or((), drop)
                    });
                });
            }
        }
        // An axis goes from every input that has it, counted from the end as in broadcasting.
        let rank = best.inputs.iter().flat_map(|input| &input.shapes).map(Vec::len).max().unwrap_or(0);
        for (from_end, shift) in (1..=rank).rev().flat_map(|from_end| [(from_end, false), (from_end, true)]) {
            change(&|design| {
                for shape in
                    design.inputs.iter_mut().flat_map(|input| &mut input.shapes).filter(|shape| shape.len() >= from_end)
                {
                    shape.remove(shape.len() - from_end);
                }
                for (attribute, (_, value)) in
                    self.maker.attributes.iter().zip(&mut design.attributes).filter(|_| shift)
                {
                    if let (Some(_), crate::rule::Literal::Int(axis)) = (attribute.axis_of, value) {
                        *axis += i64::from(*axis < -1) - i64::from(*axis > 0);
                    }
                }
            });
        }
        designs
    }

    fn cut_sizes(&mut self) -> Result<bool> {
        let mut is_smaller = false;
        // Setting the other axes to 1 first makes each later launch cheap.
        for only_to_one in [true, false] {
            let mut number = 0;
            while let Some(class) = size_classes(&self.best).into_iter().nth(number) {
                let was_cut = if only_to_one {
                    class.size > 1 && self.try_instead(class.resized(&self.best, 1))?
                } else {
                    self.cut(&class)?
                };
                (number, is_smaller) = if was_cut { (0, true) } else { (number + 1, is_smaller) };
            }
        }
        Ok(is_smaller)
    }

    /// Climbs the ladder to the first size that fails, and then halves the step below that.
    fn cut(&mut self, class: &SizeClass) -> Result<bool> {
        let (mut passing, mut failing) = (0, class.size);
        for size in LADDER.into_iter().take_while(|&size| size < class.size) {
            if self.try_instead(class.resized(&self.best, size))? {
                failing = size;
                break;
            }
            passing = size;
        }
        while passing + 1 < failing {
            let middle = passing.midpoint(failing);
            *(if self.try_instead(class.resized(&self.best, middle))? { &mut failing } else { &mut passing }) = middle;
        }
        Ok(failing < class.size)
    }

    /// Tries a few larger sizes, which tell a threshold from a remainder and one tile from another.
    fn probe(&mut self) -> Result<()> {
        self.max_launches += self.max_launches / 8;
        for class in size_classes(&self.best).into_iter().filter(|class| class.size > 2).take(2) {
            let tile = 1 << class.size.ilog2();
            for size in [class.size + 1, tile + tile / 2, 2 * tile, 3 * tile, 2 * tile + 1] {
                self.fails(&class.resized(&self.best, size))?;
            }
        }
        Ok(())
    }
}

impl Maker<'_> {
    /// A changed design with its values, unless it is illegal or leaves what `test_values` allows.
    fn remake(&self, design: &Design, original: &Design) -> Option<Case> {
        let mut design = design.clone();
        let before = self.symbols_of(original);
        for (name, size) in self.symbols_of(&design).into_iter().filter(|symbol| !before.contains(symbol)) {
            let listed = self.spec.symbol_test_values(name);
            if listed.exists() && !listed.items().any(|item| item.as_int() == Some(size.into())) {
                return None;
            }
        }
        let leaves_its_list = |attribute: &AttributeDomain| {
            attribute.declaration.get("test_values").is_list()
                && design.attribute(attribute.name) != original.attribute(attribute.name)
        };
        if self.attributes.iter().any(leaves_its_list) {
            return None;
        }
        let folded = |design: &Design, domain: &InputDomain| {
            let shape =
                design.inputs.iter().find(|input| input.name == domain.name && !input.is_list)?.shapes.first()?;
            Some(shape[..shape.len().saturating_sub(domain.axes.len())].to_vec())
        };
        let splits_prefix = |design: &Design| {
            self.inputs.iter().filter(|input| !input.prefix.is_empty()).any(|input| {
                let shapes = self
                    .inputs
                    .iter()
                    .filter(|other| other.prefix == input.prefix)
                    .filter_map(|other| folded(design, other));
                folded(design, input).is_some_and(|own| shapes.into_iter().any(|other| other != own))
            })
        };
        if splits_prefix(&design) && !splits_prefix(original) {
            return None;
        }
        let conflicts =
            |design: &Design| self.spec.bind(&design.to_inputs()).map_or(0, |binding| binding.diagnostics.len());
        let has_default_attributes = self.attributes.iter().all(|attribute| {
            attribute.choices.is_none() || design.attribute(attribute.name) == Some(&attribute.default)
        });
        // A symbol may have two sizes only under an attribute such as `transpose_a`.
        if conflicts(&design)
            > if has_default_attributes { 0 } else { conflicts(original) + usize::from(conflicts(original) > 0) }
        {
            return None;
        }
        if self.has_only_empty_outputs(&design.to_inputs()) && !self.has_only_empty_outputs(&original.to_inputs()) {
            return None;
        }
        // These may depend on the sizes.
        design.attributes.retain(|(name, _)| {
            self.spec
                .declared
                .attributes
                .get(name)
                .is_none_or(|attribute| attribute.get("test_values").written().is_none())
        });
        let case = self.make(&design).ok();
        case.or_else(|| {
            design.values.index_bound = design.inputs.iter().flat_map(|input| input.shapes.concat()).min()?;
            self.make(&design).ok()
        })
    }
}
