//! The kernels against plain twins, at every SIMD level, and the method on what robots send.

use farfield_raster::{FeatureImage, FeatureValues, Raster, Rgb, UNKNOWN};

use super::model::Projection;
use super::*;
use crate::{Model as _, StoredModel};

fn paper() -> Paper {
    Paper::new(Params::default()).unwrap()
}

/// Stripes of ground and obstacle.
fn truth(x: usize, stripe: usize) -> u8 {
    if (x / stripe).is_multiple_of(2) { GROUND } else { OBSTACLE }
}

fn lower_half(width: usize, height: usize, stripe: usize) -> Raster<'static, u8> {
    Raster::from_fn(width, height, |x, y| if y >= height / 2 { truth(x, stripe) } else { UNKNOWN })
}

fn striped_image(width: usize, height: usize, seed: u64) -> Appearance<'static> {
    let mut rng = Rng::with_seed(seed);
    let looks: [Rgb; 2] = [(); 2].map(|()| [(); 3].map(|()| rng.u8(..136)));
    let pixel = |x, _| looks[usize::from(truth(x, 20)) - 1].map(|value| value + rng.u8(..=120));
    Appearance::Colour(Raster::from_fn(width, height, pixel))
}

/// Two looks with a little noise, `spread` apart around `offset`; bytes when there is no `offset`.
fn striped_grid(
    (width, height): (usize, usize),
    depth: usize,
    offset: Option<f32>,
    spread: f32,
    seed: u64,
) -> Appearance<'static> {
    let mut rng = Rng::with_seed(seed);
    let unit = (0..width * height * depth).map(|n| {
        let look = (n % depth * 7 + usize::from(truth(n / depth % width, 4)) * 3) % 5;
        (look as f32 + rng.f32()) / 5.0 * spread
    });
    let values = match offset {
        Some(offset) => unit.map(|value| value + offset).collect(),
        None => FeatureValues::Bytes(unit.map(|value| value as u8).collect()),
    };
    Appearance::Features(FeatureImage { space: "test".into(), width, height, depth, values })
}

fn learn(paper: &Paper, appearance: &Appearance, labels: &Raster<u8>) -> Result<Model, Unteachable> {
    let model = paper.learn(&paper.prepare(&Scene::new(appearance, Some(labels)), Cpu::best()))?;
    model.check(&paper.model_space(appearance)).unwrap();
    Ok(model)
}

fn colour_models(paper: &Paper, count: u64) -> Vec<Model> {
    (0..count)
        .map(|seed| learn(paper, &striped_image(60, 20, seed), &lower_half(60, 20, 20)).unwrap())
        .collect()
}

fn evaluate(paper: &Paper, appearance: &Appearance, models: &[Model], cpu: Cpu) -> Confidence {
    let voter = |(n, model)| Voter { model, score: Some(0.8 - 0.01 * (n % 50) as f32) };
    let voters: Vec<_> = models.iter().enumerate().map(voter).collect();
    paper.evaluate(&paper.prepare(&Scene::new(appearance, None), cpu), &voters)
}

/// One model's two densities at one point, straight from the definitions.
fn plain_densities(window: Window, appearance: &Appearance, model: &Model, index: usize) -> [u8; 2] {
    let bins = match (appearance, &model.plane) {
        (Appearance::Colour(image), Projection::Colour(plane)) => {
            let mut sum = i32::from(plane.offset);
            for n in 0..window.area() {
                let x = (index % image.width() + n % window.width).saturating_sub(window.width / 2);
                let y = (index / image.width() + n / window.width).saturating_sub(window.height / 2);
                let pixel = image.at(x.min(image.width() - 1), y.min(image.height() - 1));
                for (value, steps) in pixel.into_iter().zip(plane.weights.chunks(window.bins / 2)) {
                    let steps = &steps.as_flattened()[..usize::from(value) * window.bins / 256];
                    sum += steps.iter().map(|&step| i32::from(step)).sum::<i32>();
                }
            }
            f64::from(sum) * f64::from(plane.gain) / 65536.0
        }
        (Appearance::Features(grid), Projection::Features(plane)) => {
            let values = crate::samples::read_features(grid, index..index + 1, &mut Vec::new()).to_vec();
            let terms = plane.terms.iter().zip(values);
            let sum: f64 = terms.map(|(term, x)| f64::from(x - term.centre) * f64::from(term.weight)).sum();
            sum * f64::from(plane.gain) + f64::from(plane.offset)
        }
        _ => unreachable!(),
    };
    model.densities.map(|table| table[(bins + 16.0).clamp(0.0, 31.0) as usize])
}

/// How many points differ from the plain non-zero mean, at the worst SIMD level.
fn differences(paper: &Paper, appearance: &Appearance, models: &[Model]) -> usize {
    let (width, height) = appearance.size();
    let plain = |index| {
        let each: Vec<_> =
            models.iter().map(|model| plain_densities(paper.window, appearance, model, index)).collect();
        [0, 1].map(|class| {
            let voting: Vec<f32> =
                each.iter().map(|both| f32::from(both[class])).filter(|&p| p > 0.0).collect();
            (voting.iter().sum::<f32>() / voting.len().max(1) as f32).round() as u8
        })
    };
    let expected: Vec<_> = (0..width * height).map(plain).collect();
    let at_level = |(_, cpu)| {
        let found = evaluate(paper, appearance, models, cpu);
        (0..expected.len())
            .filter(|&n| expected[n] != [found.ground.pixels()[n], found.obstacle.pixels()[n]])
            .count()
    };
    Cpu::levels().into_iter().map(at_level).max().unwrap()
}

/// The share of the unlabelled half that is called wrongly.
fn far_error(confidence: &Confidence, stripe: usize) -> f32 {
    let (width, height) = confidence.ground.size();
    let wrong = (0..width * (height / 2)).filter(|&n| {
        (confidence.ground.pixels()[n] > confidence.obstacle.pixels()[n])
            != (truth(n % width, stripe) == GROUND)
    });
    wrong.count() as f32 / (width * (height / 2)) as f32
}

#[test]
fn colour_kernels_equal_the_plain_twin() {
    for (bins, window_width_px, window_height_px) in [(5, 7, 7), (2, 1, 1), (8, 3, 9), (16, 15, 15)] {
        let paper =
            Paper::new(Params { bins, window_width_px, window_height_px, ..Params::default() }).unwrap();
        let models = colour_models(&paper, 4);
        for (seed, (width, height)) in [(1, 1), (6, 9), (128, 2), (321, 17)].into_iter().enumerate() {
            assert_eq!(
                differences(&paper, &striped_image(width, height, seed as u64), &models),
                0,
                "{paper:?}"
            );
        }
    }
}

#[test]
fn more_voters_than_a_byte_counts_still_give_their_mean() {
    let models: Vec<_> = colour_models(&paper(), 7).into_iter().cycle().take(600).collect();
    assert_eq!(differences(&paper(), &striped_image(50, 3, 1), &models), 0);
}

#[test]
fn feature_kernels_equal_the_plain_twin_but_for_rounding() {
    for (depth, offset) in [(1, None), (3, Some(-5.0)), (8, None), (71, Some(1e5))] {
        let grid = |seed| striped_grid((37, 21), depth, offset, 200.0, seed);
        let models: Vec<_> =
            (0..35).map(|seed| learn(&paper(), &grid(seed), &lower_half(37, 21, 4)).unwrap()).collect();
        assert!(differences(&paper(), &grid(99), &models) <= 2, "depth {depth}");
    }
}

#[test]
fn features_of_any_depth_and_scale_train_on_a_coarse_grid() {
    let scales = [(None, 255.0), (None, 5.0), (Some(1e7), 50.0), (Some(0.0), 1e-39), (Some(-1e38), 3e38)];
    for (depth, (offset, spread)) in
        [1, 384, 1024].into_iter().flat_map(|depth| scales.map(|scale| (depth, scale)))
    {
        let grid = |seed| striped_grid((28, 15), depth, offset, spread, seed);
        let model = learn(&paper(), &grid(1), &lower_half(112, 60, 16)).unwrap();
        let error = far_error(&evaluate(&paper(), &grid(2), &[model], Cpu::best()), 4);
        assert!(error < 0.06, "{error} at depth {depth}, {offset:?} + {spread}");
    }
}

#[test]
fn a_score_is_the_continuous_accuracy_of_the_evaluated_pixels() {
    let (image, mut rng) = (striped_image(60, 20, 1), Rng::with_seed(3));
    let paper = Paper::new(Params { scored_points: 1000, ..Params::default() }).unwrap();
    let labels = Raster::from_fn(60, 20, |_, _| {
        [GROUND, OBSTACLE].get(rng.usize(..8)).map_or(UNKNOWN, |&label| label)
    });
    let models = colour_models(&paper, 40);
    for (name, cpu) in Cpu::levels() {
        let prepared = paper.prepare(&Scene::new(&image, Some(&labels)), cpu);
        for (model, score) in
            models.iter().zip(paper.score(&prepared, &models.iter().collect::<Vec<_>>()).unwrap())
        {
            let accuracy = |(index, &label): (usize, &u8)| {
                let [ground, obstacle] = plain_densities(paper.window, &image, model, index).map(f32::from);
                (label != UNKNOWN)
                    .then(|| (2.0 * f32::from(label) - 3.0 + (obstacle - ground) / 255.0).abs() / 2.0)
            };
            let each: Vec<f32> = labels.pixels().iter().enumerate().filter_map(accuracy).collect();
            assert!((score - each.iter().sum::<f32>() / each.len() as f32).abs() < 1e-4, "{name}");
        }
    }
}

#[test]
fn every_combination_separates_the_stripes_alike_at_every_level_and_on_any_cores() {
    use Combination::*;
    let (image, labels) = (striped_image(640, 480, 5), lower_half(640, 480, 20));
    let seeded = |seed| Paper::new(Params { seed, ..Params::default() }).unwrap();
    let models: Vec<_> = (0..3).map(|seed| learn(&seeded(seed), &image, &labels).unwrap()).collect();
    for combination in [NonZeroMean, Maximum, LogOdds, ByScore, Bayesian, SvmVote] {
        let paper = paper().with_rules(Rules { combination, ..Rules::default() });
        let expected = evaluate(&paper, &image, &models, Cpu::best());
        assert!(far_error(&expected, 20) < 0.05, "{combination:?}");
        for (name, cpu) in Cpu::levels() {
            assert!(
                evaluate(&paper, &image, &models, Cpu { cores: 3, ..cpu }) == expected,
                "{combination:?} on {name}"
            );
        }
    }
}

#[test]
fn settings_can_leave_out_poor_voters_and_name_only_the_offered_combinations() {
    let (image, models) = (striped_image(60, 20, 1), colour_models(&paper(), 6));
    let with = |settings: &str| Paper::new(toml::from_str(settings).unwrap()).unwrap();
    // The voters score 0.80, 0.79 and so on.
    for (settings, voting) in [("min_voter_score = 0.775", 3), ("min_voter_score = 0.9", 1)] {
        let expected = evaluate(&paper(), &image, &models[..voting], Cpu::best());
        assert!(evaluate(&with(settings), &image, &models, Cpu::best()) == expected, "{settings}");
    }
    let found = evaluate(&with("combination = 'maximum'"), &image, &models, Cpu::best());
    for (index, &ground) in found.ground.pixels().iter().enumerate() {
        let each = models.iter().map(|model| plain_densities(paper().window, &image, model, index)[0]);
        assert_eq!(Some(ground), each.max());
    }
    assert!(toml::from_str::<Params>("combination = 'svm-vote'").is_err());
}

#[test]
fn weighted_means_equal_the_plain_twin() {
    let (image, models) = (striped_image(60, 20, 1), colour_models(&paper(), 6));
    let by_score = paper().with_rules(Rules { combination: Combination::ByScore, ..Rules::default() });
    let found = evaluate(&by_score, &image, &models, Cpu::best());
    for (index, &obstacle) in found.obstacle.pixels().iter().enumerate() {
        let (mut sum, mut weight) = (0.0, 1e-9);
        for (n, model) in models.iter().enumerate() {
            let density = f32::from(plain_densities(paper().window, &image, model, index)[1]);
            let score = if density > 0.0 { 0.8 - 0.01 * n as f32 } else { 0.0 };
            (sum, weight) = (sum + score * density, weight + score);
        }
        assert!((f32::from(obstacle) - sum / weight).abs() < 0.51);
    }
}

#[test]
fn one_pixel_in_thousands_keeps_its_density() {
    let flat = |x| if truth(x, 100) == GROUND { [20, 120, 20] } else { [230, 20, 230] };
    let image = Appearance::Colour(Raster::from_fn(200, 100, |x, _| flat(x)));
    let labels = Raster::from_fn(200, 100, |x, y| match (x, y) {
        (100, 50) => GROUND,
        (90..110, _) => UNKNOWN,
        _ => truth(x, 100),
    });
    let found = evaluate(&paper(), &image, &[learn(&paper(), &image, &labels).unwrap()], Cpu::best());
    assert_eq!(
        [0, 100, 199].map(|x| (found.ground.at(x, 50), found.obstacle.at(x, 50))),
        [(255, 0), (1, 0), (0, 255)]
    );
}

#[test]
fn two_hundred_pixels_of_each_class_teach_and_fewer_say_why_not() {
    let image = striped_image(40, 20, 1);
    let mut labels = lower_half(40, 20, 20);
    assert_eq!(learn(&paper(), &image, &labels).unwrap(), learn(&paper(), &image, &labels).unwrap());
    labels.pixels_mut()[799] = UNKNOWN;
    assert!(learn(&paper(), &image, &labels).unwrap_err().0.contains("200 of ground and 199 of obstacle"));
}

#[test]
fn classes_in_the_same_deep_shade_teach_that_it_can_be_either() {
    let image = Appearance::Colour(Raster::from_fn(40, 40, |_, y| if y < 10 { [200; 3] } else { [20; 3] }));
    let model = learn(&paper(), &image, &lower_half(40, 40, 20)).unwrap();
    let found = evaluate(&paper(), &image, &[model], Cpu::best());
    assert_eq!([0, 39].map(|y| (found.ground.at(0, y), found.obstacle.at(0, y))), [(0, 0), (255, 255)]);
}

#[test]
fn constant_features_teach_nothing() {
    let flat = striped_grid((40, 20), 5, Some(3.0), 0.0, 1);
    assert_eq!(learn(&paper(), &flat, &lower_half(40, 20, 20)), Err(svm::look_alike()));
}

#[test]
fn damaged_models_are_refused_or_harmless() {
    let (labels, mut rng) = (lower_half(40, 20, 20), Rng::with_seed(4));
    for appearance in [striped_image(40, 20, 1), striped_grid((40, 20), 3, Some(0.0), 1.0, 1)] {
        let space = paper().model_space(&appearance);
        let body = postcard::to_vec(&learn(&paper(), &appearance, &labels).unwrap()).unwrap();
        for _ in 0..2000 {
            let mut body = body.clone();
            for _ in 0..3 {
                *rng.choice(&mut body).unwrap() = [0xff, 0x7f, rng.u8(..)][rng.usize(..3)];
            }
            let Ok(known) = StoredModel::decode_as::<Model>(crate::ModelId::of(&body), space.clone(), &body)
            else {
                continue;
            };
            let prepared = paper().prepare(&Scene::new(&appearance, Some(&labels)), Cpu::best());
            let model = known.model().unwrap();
            assert!((0.0..=1.0).contains(&paper().score(&prepared, &[model]).unwrap()[0]));
            paper().evaluate(&prepared, &[Voter { model, score: None }]);
        }
    }
}

#[test]
fn a_model_covers_another_of_the_same_terrain_only() {
    let again = Paper::new(Params { seed: 1, ..Params::default() }).unwrap();
    let (image, grid) =
        (|seed| striped_image(200, 100, seed), |offset| striped_grid((200, 100), 3, Some(offset), 1.0, 1));
    for (here, elsewhere, stripe) in [(image(1), image(2), 20), (grid(0.0), grid(9.0), 4)] {
        let labels = lower_half(200, 100, stripe);
        let swapped = labels.map(|label| [UNKNOWN, OBSTACLE, GROUND][usize::from(label)]);
        let model = learn(&paper(), &here, &labels).unwrap();
        assert!(model.covers(&learn(&again, &here, &labels).unwrap()));
        assert!(!model.covers(&learn(&paper(), &here, &swapped).unwrap()));
        assert!(!model.covers(&learn(&paper(), &elsewhere, &labels).unwrap()));
    }
}

#[test]
fn a_sparse_model_keeps_few_weights_and_still_separates() {
    let sparse = paper().with_rules(Rules { kept_weights: Some(4), ..Rules::default() });
    let grid = |seed| striped_grid((60, 40), 40, None, 255.0, seed);
    let model = learn(&sparse, &grid(1), &lower_half(60, 40, 4)).unwrap();
    let Projection::Features(plane) = &model.plane else { unreachable!() };
    assert_eq!(plane.terms.iter().filter(|term| term.weight != 0.0).count(), 4);
    assert!(far_error(&evaluate(&sparse, &grid(2), &[model], Cpu::best()), 4) < 0.02);
}

#[test]
fn bad_parameters_are_named() {
    let refusal = |params| Paper::new(params).unwrap_err().to_string();
    assert_eq!(refusal(Params { bins: 17, ..Params::default() }), "bins: expected 2 to 16, but found 17");
    assert!(refusal(Params { window_width_px: 4, ..Params::default() }).starts_with("window_width_px"));
    assert!(refusal(Params { svm_c: f64::NAN, ..Params::default() }).starts_with("svm_c"));
}
