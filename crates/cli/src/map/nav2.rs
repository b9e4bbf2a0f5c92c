//! A map as Nav2's map server reads it. Only its raw mode keeps both graded costs and unknown cells exactly.

use super::Map;

/// A PGM file in which each level is a cost, and 255 is unknown. Its top row has the greatest y.
pub fn image(Map { cells, .. }: &Map) -> Vec<u8> {
    let mut file = format!("P5\n{} {}\n255\n", cells.width(), cells.height()).into_bytes();
    (0..cells.height()).rev().for_each(|y| file.extend_from_slice(bytemuck::cast_slice(cells.row(y))));
    file
}

/// The YAML file. The map server requires the thresholds, though raw mode does not use them.
pub fn description(Map { resolution_m, origin_m: [x_m, y_m], .. }: &Map, image: &str) -> String {
    format!(
        "image: {image}\nmode: raw\nresolution: {resolution_m}\norigin: [{x_m:.4}, {y_m:.4}, 0.0]\n\
         negate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.25\n"
    )
}
