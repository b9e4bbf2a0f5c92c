//! What each method and figure in the report is.

use farfield_terrain::MethodName;
use maud::{Markup, html};

use crate::Results;
use crate::drives::Truth;
use crate::plan::{Kind, Pick};

const FIGURES: [(&str, &str); 7] = [
    (
        "Far-field error",
        "The mean of two rates in the far field: ground not called ground, and obstacles called ground. Guessing scores 50%.",
    ),
    ("Obstacles called ground", "The second of those rates, and the mistake that a robot can least afford."),
    (
        "Coverage",
        "The share of the far field for which a method has any confidence. What it leaves unknown is not called ground.",
    ),
    (
        "Accuracy",
        "The paper's figure: the share of all labelled pixels, near and far, that are called rightly.",
    ),
    (
        "Continuous",
        "The paper's continuous accuracy: 100% when right with full confidence, and 50% when undecided.",
    ),
    (
        "ms a frame",
        "The time on one core, with near-field labelling and learning, while the other cores were busy too.",
    ),
    (
        "Calibration error",
        "The expected calibration error: the mean gap between a far pixel's confidence in ground and the share of such \
         pixels that are ground, over ten bins. Pixels that are left unknown do not count.",
    ),
];

pub fn section(results: &Results) -> Markup {
    let mut methods: Vec<(&str, &str)> = Vec::new();
    for term in results.entries.iter().map(|entry| explain(&entry.name, &entry.kind)) {
        if !methods.contains(&term) {
            methods.push(term);
        }
    }
    html! {
        h3 { "The drives" }
        (drives(results))
        h3 { "The methods" }
        p {
            "A model is what a method learns from one frame's near field, which is the part that range or labels cover. "
            "The paper is Procopio, Mulligan and Grudic, "
            cite { "Long-Term Learning Using Multiple Models for Outdoor Autonomous Robot Navigation" } " (2007)."
        }
        dl { @for (term, meaning) in methods { dt { (term) } dd { (meaning) } } }
        h3 { "The figures" }
        dl {
            @for (term, meaning) in FIGURES { dt { (term) } dd { (meaning) } }
            @if results.plan.runs > 1 {
                dt { "±" }
                dd { "The standard deviation over " (results.plan.runs) " seeded runs, for methods that take a seed." }
            }
        }
        p { "In a mean, every drive counts the same." }
    }
}

/// A family of methods, such as Best-K, shares one term.
fn explain<'a>(name: &'a str, kind: &Kind) -> (&'a str, &'static str) {
    match *kind {
        Kind::Served(MethodName::Adaptive) => (
            name,
            "What the server answers unless a request names another method. This is the one to drive with.",
        ),
        Kind::Served(MethodName::Paper) => (
            name,
            "The paper's method as the server runs it: linear SVMs on colour histograms, learned as they are needed.",
        ),
        Kind::Served(MethodName::Path) => (
            name,
            "Marks what looks like the ground just ahead, and leaves the rest unknown. It never says obstacle.",
        ),
        Kind::Served(MethodName::Difficulty) => unreachable!("no plan holds it, since it classifies nothing"),
        Kind::WithoutEncoder => (name, "The default method on colour alone, to show what the encoder adds."),
        Kind::GaussianSvm => (
            name,
            "A baseline with no memory: a support vector machine (SVM) with a Gaussian kernel, trained afresh on each frame.",
        ),
        Kind::ImageRow => (
            name,
            "A baseline that never looks at the image: the upper half of the far field is obstacle, and the lower half is ground.",
        ),
        _ if *kind == Kind::svm_per_image() => {
            (name, "The paper's first baseline: a linear SVM trained afresh on each frame.")
        }
        _ if *kind == Kind::svm_per_drive() => {
            (name, "The paper's second baseline: the linear SVM of the first frame that could teach one.")
        }
        Kind::Shared(Pick::Random(_), ..) => {
            ("Random-K", "The same, but the K models that vote are chosen at random.")
        }
        Kind::Shared(Pick::Previous(_), ..) => ("Previous-K", "The models of the latest K frames vote."),
        Kind::Shared(Pick::Best(usize::MAX), ..) => {
            ("Score over S", "Every model votes whose score on the near field is over S.")
        }
        Kind::Shared(pick, ..) if *kind == Kind::plain(pick) => (
            "Best-K",
            "The paper's method with a model of every frame. K is the number of models that vote, and they are those that score best on the near field.",
        ),
        Kind::Shared(..) => (
            "Maximum, Weighted, Bayesian average and SVM vote",
            "Best-20 with the votes combined in another way than by their mean: the surest vote, a weighted mean, or a count of the bare SVMs.",
        ),
        Kind::Sparse { .. } => ("Sparse", "Best-20 with models that keep only their strongest weights."),
        Kind::Path(_) => (
            "Path, with a distance",
            "The path method with that measure of how unlike the path a window looks.",
        ),
        Kind::Ablation(_) => (
            "Ablations",
            "The default method with one part taken away, or with frames altered to make a hard condition.",
        ),
    }
}

fn drives(results: &Results) -> Markup {
    html! {
        table.words {
            tr { th { "Drive" } th { "Frames" } th { "Scored against" } }
            @for drive in &results.drives {
                tr {
                    td { (drive.name) }
                    td { (drive.frames) }
                    td { (match drive.truth {
                        Truth::LabelsByRow => "Its labels, in a band of rows",
                        Truth::LabelsBeyondRange => "Its labels, beyond what its range sensor labelled",
                        Truth::HeldOutRange => "The far end of its sensor's range, which was held out, since it has no labels",
                        Truth::Simulator => "The simulator's truth, beyond the range of its depth camera",
                    }) }
                }
            }
        }
    }
}
