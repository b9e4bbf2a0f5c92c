use farfield_raster::{FeatureImage, GROUND, OBSTACLE, Raster, Rgb, UNKNOWN};
use fastrand::Rng;

use super::cells::Row;
use super::model::{EXPANDED_AXES, GROUP};
use super::*;
use crate::{Model as _, ModelId, StoredModel};

fn path(distance: Distance) -> Path {
    Path::new(Params::default()).unwrap().with_distance(distance)
}

fn learn(path: &Path, appearance: &Appearance, labels: Option<&Raster<u8>>) -> Result<Model, Unteachable> {
    let model = path.learn(&path.prepare(&Scene::new(appearance, labels), Cpu::best()))?;
    model.check(&path.model_space(appearance)).unwrap();
    Ok(model)
}

fn ground(path: &Path, appearance: &Appearance, model: &Model, cpu: Cpu) -> Raster<'static, u8> {
    path.evaluate(&path.prepare(&Scene::new(appearance, None), cpu), &[Voter { model, score: None }]).ground
}

fn grid(
    width: usize,
    height: usize,
    depth: usize,
    mut value: impl FnMut(usize, usize, usize) -> f32,
) -> Appearance<'static> {
    let values = (0..width * height * depth).map(|n| value(n / depth % width, n / depth / width, n % depth));
    Appearance::Features(FeatureImage {
        space: "test".into(),
        width,
        height,
        depth,
        values: values.collect(),
    })
}

/// A brown trail up the middle, through green.
fn trail(width: usize, height: usize, seed: u64) -> Appearance<'static> {
    let mut rng = Rng::with_seed(seed);
    let look =
        |x| -> Rgb { if (width / 6..5 * width / 6).contains(&x) { [130, 100, 70] } else { [60, 130, 50] } };
    Appearance::Colour(Raster::from_fn(width, height, |x, _| look(x).map(|value| value + rng.u8(..20))))
}

fn share_marked(ground: &Raster<u8>, columns: std::ops::Range<usize>) -> f32 {
    let marked =
        (0..ground.height()).flat_map(|y| &ground.row(y)[columns.clone()]).filter(|&&value| value > 0);
    marked.count() as f32 / (columns.len() * ground.height()) as f32
}

/// The definition, in f64, with the residual measured rather than inferred.
fn plain_distance(model: &Model, point: &[f32]) -> f64 {
    let mut z: Vec<f64> =
        point.iter().zip(&model.mean).map(|(x, mean)| f64::from((x - mean) * model.gain)).collect();
    let mut distance = 0.0;
    for level in &model.levels {
        let (mut residual, mut scaled) = (z.clone(), [1.0; EXPANDED_AXES + 1]);
        for axis in 0..level.axes.len() * GROUP {
            let axes = &level.axes[axis / GROUP];
            let parts = || axes.parts.iter().map(|parts| f64::from(parts[axis % GROUP]));
            let projection: f64 = parts().zip(&z).map(|(part, z)| part * z).sum();
            residual.iter_mut().zip(parts()).for_each(|(rest, part)| *rest -= part * projection);
            distance += projection.powi(2) * f64::from(axes.weights[axis % GROUP]);
            if axis < EXPANDED_AXES {
                scaled[axis] = (projection * f64::from(level.gain)).clamp(-100.0, 100.0);
            }
        }
        distance += residual.iter().map(|rest| rest * rest).sum::<f64>() * f64::from(level.residual_weight);
        z = level.terms.iter().map(|&[a, b]| scaled[usize::from(a)] * scaled[usize::from(b)]).collect();
    }
    distance
}

#[test]
fn the_kernel_equals_the_plain_twin_at_every_level() {
    let mut rng = Rng::with_seed(1);
    for (depth, distance) in
        [1, 3, 15, 200].into_iter().flat_map(|depth| Distance::ALL.map(|distance| (depth, distance)))
    {
        let model = fit::fit(DMatrix::from_fn(300, depth, |_, _| rng.f64()), distance, 0.0);
        let block: Block = (0..depth).map(|_| Row(std::array::from_fn(|_| 1.2 * rng.f32()))).collect();
        for (name, cpu) in Cpu::levels() {
            for (lane, found) in
                Workspace::default().distances(cpu.level, &model, &block).into_iter().enumerate()
            {
                let expected =
                    plain_distance(&model, &block.iter().map(|row| row.0[lane]).collect::<Vec<_>>());
                assert!(
                    (f64::from(found) - expected).abs() < 0.5 + 0.05 * expected,
                    "{distance} of {depth} on {name}: {found}, {expected}"
                );
            }
        }
    }
}

#[test]
fn one_level_is_the_textbook_mahalanobis_distance() {
    let mut rng = Rng::with_seed(2);
    let samples = DMatrix::from_fn(500, 3, |_, _| rng.f64())
        * DMatrix::from_row_slice(3, 3, &[2., 1., 0., 0., 1., 1., 0., 0., 3.]);
    let centred =
        DMatrix::from_fn(500, 3, |row, column| samples[(row, column)] - samples.column(column).mean());
    let offset = nalgebra::RowDVector::from_row_slice(&[4.0, -1.0, 2.0]) - samples.row_mean();
    let expected = (&offset * (centred.transpose() * centred / 500.0).try_inverse().unwrap()).dot(&offset);
    let found = plain_distance(&fit::fit(samples, Distance::Mahalanobis, 0.0), &[4.0, -1.0, 2.0]);
    assert!((found / expected - 1.0).abs() < 1e-3, "{found}, {expected}");
}

/// The slides' two curved data sets: the share of the square off each curve that is taken for path.
#[test]
fn higher_orders_follow_curved_data_more_closely() {
    let half_circle: fn(f32) -> [f32; 2] = |t| [0.5 + 0.4 * (3.1 * t).cos(), 0.3 + 0.4 * (3.1 * t).sin()];
    let wave: fn(f32) -> [f32; 2] = |t| [0.1 + 0.8 * t, 0.5 + 0.3 * (7.0 * t).sin()];
    for curve in [half_circle, wave] {
        let (mut rng, mut along) = (Rng::with_seed(3), 0.0);
        let samples = grid(90, 90, 2, |_, _, axis| {
            along = if axis == 0 { rng.f32() } else { along };
            curve(along)[axis] + 0.04 * (rng.f32() - 0.5)
        });
        let square = grid(50, 50, 2, |x, y, axis| [x, y][axis] as f32 / 49.0);
        let off_curve = |&cell: &usize| {
            let gap = |[x, y]: [f32; 2]| (x - (cell % 50) as f32 / 49.0).hypot(y - (cell / 50) as f32 / 49.0);
            (0..=100).all(|t| gap(curve(t as f32 / 100.0)) > 0.04)
        };
        let off_curve: Vec<usize> = (0..2500).filter(off_curve).collect();
        let let_in = Distance::ALL.map(|distance| {
            let (path, cpu) = (path(distance), Cpu::best());
            let model = learn(&path, &samples, None).unwrap();
            assert!(share_marked(&ground(&path, &samples, &model, cpu), 0..90) > 0.9, "{distance}");
            let ground = ground(&path, &square, &model, cpu);
            off_curve.iter().filter(|&&cell| ground.pixels()[cell] > 0).count() as f32
                / off_curve.len() as f32
        });
        let [_, first, second, fourth, eighth, sixteenth, last] = let_in;
        assert!(first > second && second > fourth && fourth >= eighth, "{let_in:?}");
        assert!(eighth.max(sixteenth).max(last) < first / 5.0, "{let_in:?}");
    }
}

#[test]
fn every_distance_finds_the_trail_in_another_frame_on_any_cores() {
    for distance in Distance::ALL {
        let (path, later) = (path(distance), trail(243, 181, 2));
        let model = learn(&path, &trail(240, 180, 1), None).unwrap();
        let found = ground(&path, &later, &model, Cpu::best());
        assert!(share_marked(&found, 50..190) > 0.8 && share_marked(&found, 0..35) == 0.0, "{distance}");
        assert!(found == ground(&path, &later, &model, Cpu { cores: 3, ..Cpu::best() }));
    }
}

#[test]
fn labels_choose_the_patch_and_no_ground_teaches_nothing() {
    let (path, image) = (path(Distance::Polynomial4), trail(300, 200, 1));
    let verge_is_ground = Raster::from_fn(300, 200, |x, y| {
        if y < 100 {
            UNKNOWN
        } else if x < 45 {
            GROUND
        } else {
            OBSTACLE
        }
    });
    let found = ground(&path, &image, &learn(&path, &image, Some(&verge_is_ground)).unwrap(), Cpu::best());
    assert!(share_marked(&found, 5..40) > 0.5 && share_marked(&found, 60..240) == 0.0);
    for label in [UNKNOWN, OBSTACLE] {
        assert!(
            learn(&path, &image, Some(&Raster::filled(300, 200, label)))
                .unwrap_err()
                .0
                .ends_with("there are 0")
        );
    }
}

#[test]
fn flat_patches_take_in_only_themselves_and_far_outliers_are_left_out() {
    for distance in Distance::ALL {
        let path = path(distance);
        let flat = |colour| Appearance::Colour(Raster::filled(100, 80, colour));
        let model = learn(&path, &flat([0; 3]), None).unwrap();
        assert_eq!(
            [[0; 3], [9, 200, 9]].map(|colour| ground(&path, &flat(colour), &model, Cpu::best()).at(9, 9)),
            [255, 0]
        );

        let mut rng = Rng::with_seed(4);
        for spread in [0.0, 1e-30, 1.0, 1e20] {
            let model = learn(&path, &grid(30, 30, 3, |_, _, _| spread * rng.f32()), None).unwrap();
            let outliers = grid(4, 1, 3, |x, _, axis| [f32::MAX, f32::MIN, 1e30, -1e25][(x + axis) % 4]);
            assert_eq!(
                ground(&path, &outliers, &model, Cpu::best()).pixels(),
                [0; 4],
                "{distance}, {spread}"
            );
        }
    }
}

#[test]
fn a_coarse_grid_of_1024_features_learns_and_survives_storage() {
    let (path, mut rng) = (path(Distance::Polynomial32), Rng::with_seed(5));
    let mut scene = || {
        grid(28, 15, 1024, |x, _, feature| 500.0 + rng.f32() + if x < 3 { (feature % 3) as f32 } else { 0.0 })
    };
    let (taught, later) = (scene(), scene());
    let body = postcard::to_vec(&learn(&path, &taught, None).unwrap()).unwrap();
    let known =
        StoredModel::decode_as::<Model>(ModelId::of(&body), path.model_space(&taught), &body).unwrap();
    let found = ground(&path, &later, known.model().unwrap(), Cpu::best());
    assert!(share_marked(&found, 3..28) > 0.7 && share_marked(&found, 0..3) == 0.0);
}

#[test]
fn the_model_of_this_ground_outscores_and_is_not_covered_by_another() {
    let (path, brown) = (path(Distance::Polynomial4), trail(240, 180, 1));
    let [own, alike] = [2, 3].map(|seed| learn(&path, &trail(240, 180, seed), None).unwrap());
    let other = learn(&path, &Appearance::Colour(Raster::filled(100, 80, [70, 140, 60])), None).unwrap();
    let scores = path.score(&path.prepare(&Scene::new(&brown, None), Cpu::best()), &[&own, &other]).unwrap();
    assert!(scores[0] > 0.55 && scores[1] <= 0.5, "{scores:?}");
    assert!(own.covers(&alike) && !own.covers(&other) && !other.covers(&own));
}

#[test]
fn damaged_models_are_refused_or_harmless() {
    let (path, mut rng) = (path(Distance::Polynomial8), Rng::with_seed(6));
    let appearance = grid(12, 12, 2, |_, _, _| rng.f32());
    let sound = learn(&path, &appearance, None).unwrap();
    for _ in 0..3000 {
        let mut body = postcard::to_vec(&sound).unwrap();
        let reach = [120, body.len()][rng.usize(..2)];
        body[rng.usize(..reach)] = [0, 0x7f, rng.u8(..)][rng.usize(..3)];
        let Ok(known) =
            StoredModel::decode_as::<Model>(ModelId::of(&body), path.model_space(&appearance), &body)
        else {
            continue;
        };
        let (model, prepared) =
            (known.model().unwrap(), path.prepare(&Scene::new(&appearance, None), Cpu::best()));
        assert!((0.0..=1.0).contains(&path.score(&prepared, &[model]).unwrap()[0]));
        sound.covers(model);
    }
}
