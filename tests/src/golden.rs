//! Answers that are pinned bit for bit, in `fixtures/golden`.
//!
//! After a change that is meant to alter them, run the tests with `RECORD_GOLDEN=1` and read the diff.

use std::path::Path;

use farfield_proto::{ClassifyResponse, Image};

use crate::scenes::called_ground;

/// One line for all of a reply that does not tell the time. Each part has its own hash, to show what moved.
pub fn line(name: &str, reply: &ClassifyResponse) -> String {
    let hash = |bytes: &[u8]| blake3::hash(bytes).to_hex()[..8].to_owned();
    let image = |image: &Option<Image>| image.as_ref().map_or("-".into(), |image| hash(&image.data));
    let (called, lesson) = (called_ground(reply), reply.lesson.clone().unwrap());
    format!(
        "{name}: {:.1}% ground, confidences {} {}, near {}, grid {}, plane {}, {} voters {}, {:?} {:.8}",
        100.0 * called.iter().filter(|&&is_ground| is_ground).count() as f32 / called.len() as f32,
        image(&reply.ground),
        image(&reply.obstacle),
        image(&reply.near_labels),
        reply.cost_grid.as_ref().map_or("-".into(), |grid| hash(&grid.data)),
        reply.plane.map_or("-".into(), |plane| hash(format!("{plane:?}").as_bytes())),
        reply.models.len(),
        hash(format!("{:?}", reply.models).as_bytes()),
        lesson.result(),
        lesson.model_id,
    )
    .trim_end()
    .into()
}

#[track_caller]
pub fn assert_recorded(file: &str, lines: &[String]) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/golden").join(file);
    if std::env::var_os("RECORD_GOLDEN").is_some() {
        std::fs::write(&path, lines.join("\n") + "\n").unwrap();
    }
    let recorded = std::fs::read_to_string(&path).unwrap();
    let changed = recorded.lines().zip(lines).filter(|(recorded, found)| recorded != found);
    let changed: Vec<_> = changed.map(|(recorded, found)| format!("- {recorded}\n+ {found}")).collect();
    assert!(changed.is_empty(), "{} answers in {file} changed:\n{}", changed.len(), changed.join("\n"));
    assert_eq!(recorded.lines().count(), lines.len());
}
