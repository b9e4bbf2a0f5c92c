//! The default method on a rendered drive, with perspective, haze, shadows and changing light.

use farfield_parallel::Cpu;
use farfield_raster::*;
use farfield_sim::{Drive, Shot};
use farfield_terrain::adaptive::Adaptive;
use farfield_terrain::*;

const SIZE: (usize, usize) = (400, 300);

struct Frame {
    shot: Shot,
    horizon: f32,
}

fn frames(seed: u64) -> Vec<Frame> {
    let drive = Drive::new(seed, SIZE.0, SIZE.1);
    let frame = |n: usize| {
        let rig = drive.rig(n);
        Frame {
            shot: drive.shot(n),
            horizon: 0.5 - rig.focal_px * rig.pitch_deg.to_radians().tan() / SIZE.1 as f32,
        }
    };
    (0..Drive::FRAMES).step_by(2).map(frame).collect()
}

fn drive(memory: &mut Memory, frames: &[Frame]) -> Vec<Confidence> {
    let classify = |Frame { shot, horizon }: &Frame| {
        let (appearance, labels) = (Appearance::Colour(shot.left.borrowed()), shot.near_truth());
        let horizon = Some(Horizon { row: *horizon, ..Horizon::default() });
        let scene = Scene { horizon, ..Scene::new(&appearance, Some(&labels)) };
        let selection = Selection::Best { k: 20, last_voters: &[] };
        let job = Job { memory, selection, learning: Learning::AsNeeded, cpu: Cpu::best() };
        let outcome = Adaptive::default().classify(&scene, job, &mut |_| ());
        if let MemoryUpdate::Learned(new) = outcome.update {
            memory.insert(new.known);
        }
        outcome.confidence
    };
    frames.iter().map(classify).collect()
}

/// The truth, ground confidence and obstacle confidence of each pixel that `truth` labels.
fn pixels(frames: &[Frame], answers: &[Confidence], truth: fn(&Shot) -> Raster<'static, u8>) -> Vec<[u8; 3]> {
    let each = frames.iter().zip(answers).flat_map(|(frame, answer)| {
        let levels = answer.ground.pixels().iter().zip(answer.obstacle.pixels());
        truth(&frame.shot).into_pixels().into_iter().zip(levels).map(|(truth, (&g, &o))| [truth, g, o])
    });
    each.filter(|pixel| pixel[0] != UNKNOWN).collect()
}

fn share(pixels: &[[u8; 3]], holds: impl Fn([u8; 3]) -> bool) -> f32 {
    pixels.iter().filter(|&&pixel| holds(pixel)).count() as f32 / pixels.len() as f32
}

fn error(pixels: &[[u8; 3]]) -> f32 {
    share(pixels, |[truth, ground, obstacle]| (truth == GROUND) != (ground > obstacle))
}

#[test]
fn a_drive_is_read_well_with_calibrated_confidence_and_no_worse_when_repeated() {
    let (frames, mut memory) = (frames(1), Memory::default());
    let mut far = pixels(&frames, &drive(&mut memory, &frames), Shot::far_truth);
    let (first_error, models) = (error(&far), memory.len());
    far.retain(|[_, ground, obstacle]| ground.abs_diff(*obstacle) > 220);
    let confident_error = error(&far);
    assert!(first_error < 0.08 && confident_error <= first_error / 2.0, "{first_error}, {confident_error}");
    assert!(models <= frames.len() / 2, "{models} models");

    let again = error(&pixels(&frames, &drive(&mut memory, &frames), Shot::far_truth));
    assert!(again < first_error + 0.005, "{first_error} became {again}");
    assert_eq!(memory.len(), models);
}

#[test]
fn a_far_bale_is_an_obstacle_to_a_robot_that_has_met_one_and_is_not_ground_to_any() {
    for seed in 2..5 {
        let (frames, first_far) = (frames(seed), Drive::FIRST_FAR_FRAME / 2);
        let far = &frames[first_far..];
        let remembered = pixels(far, &drive(&mut Memory::default(), &frames)[first_far..], Shot::far_bales);
        let unmet = pixels(far, &drive(&mut Memory::default(), far), Shot::far_bales);
        let obstacle =
            [&remembered, &unmet].map(|bale| share(bale, |[_, ground, obstacle]| obstacle > ground.max(127)));
        assert!(obstacle[0] > 0.7 && obstacle[1] < 0.3, "called obstacle: {obstacle:?}");
        assert!(error(&remembered) < 0.1 && error(&unmet) < 0.2, "{}, {}", error(&remembered), error(&unmet));
    }
}
