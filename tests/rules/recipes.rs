//! The recipes in `docs/rules.md` and the specs in `specs/` give what they say.

use specchk::{Inputs, OutputShape, Spec};

use crate::support::show;

fn shown(output: &OutputShape) -> String {
    let members =
        output.members.as_ref().map(|members| members.iter().map(|shape| show(Some(shape))).collect::<Vec<_>>());
    members.map_or_else(|| show(output.shape.as_ref()), |members| members.join(", "))
}

fn inputs_of(flags: &str) -> Inputs {
    let words: Vec<&str> = flags.split_whitespace().collect();
    words.chunks(2).fold(Inputs::default(), |inputs, flag| match (flag[0], flag[1].split_once('=').unwrap()) {
        ("--attr", (name, value)) => inputs.attr(name, value),
        ("--input", (name, sizes)) => {
            inputs.shape(name, sizes.split(',').map(|size| size.parse().unwrap()).collect::<Vec<_>>())
        }
        _ => panic!("unknown flag in `{flags}`"),
    })
}

/// A recipe is a YAML block that ends in comments of the form `# FLAGS gives SHAPE`.
#[test]
fn every_recipe_gives_what_the_manual_says() {
    let blocks = include_str!("../../docs/rules.md").split("```yaml\n").skip(1);
    let recipes: Vec<&str> = blocks.map(|rest| rest.split_once("```").unwrap().0).collect();
    assert!(recipes.len() >= 10);
    for recipe in recipes {
        let spec = Spec::parse("recipe", recipe).unwrap();
        let claims: Vec<_> = recipe.lines().filter_map(|line| line.strip_prefix('#')?.split_once(" gives ")).collect();
        assert!(!claims.is_empty(), "{recipe}");
        for (flags, expected) in claims {
            let shapes = spec.shapes(&inputs_of(flags)).unwrap();
            assert!(shapes.diagnostics.is_empty(), "{recipe}{flags}: {}", shapes.diagnostics[0]);
            assert_eq!(shown(&shapes.outputs[0]), expected, "{recipe}{flags}");
        }
    }
}

#[test]
fn the_example_specs_evaluate_without_a_finding() {
    for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/specs")).unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|extension| extension == "yaml") {
            let shapes = Spec::load(&path).unwrap().shapes(&Inputs::default()).unwrap();
            assert!(shapes.diagnostics.is_empty(), "{}", shapes.diagnostics[0]);
            assert!(shapes.outputs.iter().all(|output| output.shape.is_some() || output.bounds.is_some()), "{path:?}");
        }
    }
}
