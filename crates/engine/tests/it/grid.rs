use farfield_engine::{CostGrid, GridSpec};
use farfield_geometry::{Mounting, Sensors};
use farfield_parallel::Cpu;
use farfield_raster::{Appearance, Confidence};
use farfield_sim::{Material, Relief, Rig, Shot, Thing, World};

use crate::{observe, rig, stereo_sensors};

pub fn grid_of(shot: &Shot, sensors: &Sensors, confidence: &Confidence) -> CostGrid {
    observe(&Appearance::Colour(shot.left.borrowed()), sensors, Cpu::best())
        .evidence(confidence)
        .cost_grid(&GridSpec::default())
}

pub fn true_grid(shot: &Shot) -> CostGrid {
    grid_of(shot, &shot.depth_sensors(), &shot.true_confidence())
}

/// The middles of the cells whose cost passes `test`.
pub fn cells(grid: &CostGrid, test: impl Fn(i8) -> bool) -> Vec<[f32; 2]> {
    let middle = |at: usize, origin_m: f32| origin_m + (at as f32 + 0.5) * grid.resolution_m;
    let passing = (0..grid.cells.len()).filter(|&at| test(grid.cells[at]));
    passing
        .map(|at| [middle(at % grid.width, grid.origin_x_m), middle(at / grid.width, grid.origin_y_m)])
        .collect()
}

#[test]
fn open_ground_is_free_to_fifty_metres_and_what_is_unseen_or_unrecognised_is_unknown() {
    let shot = World::open(1).shoot(&Rig { roll_deg: 7.0, ..rig() });
    let grid = true_grid(&shot);
    assert!((16..200).all(|column| grid.at(0.25 * column as f32, 1.0) == Some(0)));
    assert_eq!([grid.at(1.0, 0.0), grid.at(10.0, 20.0), grid.at(50.1, 0.0)], [Some(-1), Some(-1), None]);
    assert!(cells(&grid, |cost| cost > 0).is_empty());

    let grid = grid_of(&shot, &shot.depth_sensors(), &Confidence::unknown((320, 240)));
    assert_eq!([grid.at(8.0, 0.0), grid.at(12.0, 0.0)], [Some(0), Some(-1)]);
}

#[test]
fn an_obstacle_is_marked_only_where_it_stands_and_is_lethal_only_if_measured() {
    for (x_m, cost) in [(6.0, 100), (20.0, 98)] {
        let shot = World::open(2).with(Thing::bale(x_m, 2.0)).shoot(&Rig { roll_deg: -10.0, ..rig() });
        let grid = true_grid(&shot);
        assert_eq!(grid.cells.iter().max(), Some(&cost));
        for [x, y] in cells(&grid, |cost| cost >= 50) {
            assert!((x - x_m).hypot(y - 2.0) < 0.15 * x_m + 0.3, "{x_m}: marked at {x}, {y}");
        }
        assert!((6..10).all(|step| grid.at(x_m * step as f32 / 4.0, step as f32 / 2.0) == Some(-1)));
    }
}

#[test]
fn ground_that_an_obstacle_or_a_rim_hides_is_not_free_and_ground_seen_past_it_is() {
    let hole = Relief::Hole { x_m: 5.0, length_m: 1.5, width_m: 2.0, depth_m: 1.0 };
    let block = Thing::block(Material::Stone, 5.0, 0.0, [0.5, 2.0, 0.4]);
    let drop = Relief::DropOff { x_m: 5.0, depth_m: 3.0 };
    for (world, past) in
        [(World::open(3).on(hole), 0), (World::open(3).with(block), 0), (World::open(3).on(drop), -1)]
    {
        let shot = world.shoot(&rig());
        let all_ground = Confidence { ground: shot.truth().map(|_| 255), obstacle: shot.truth().map(|_| 0) };
        let grid = grid_of(&shot, &shot.depth_sensors(), &all_ground);
        assert_eq!([grid.at(4.5, 0.0), grid.at(5.1, 0.0)], [Some(0), Some(100)], "{:?}", world.relief);
        assert!([5.4, 5.7, 6.0, 6.3].iter().all(|&x_m| !(0..50).contains(&grid.at(x_m, 0.0).unwrap())));
        assert!(
            grid.at(9.0, 0.0) == Some(past) || past < 0 && grid.at(9.0, 0.0) == Some(100),
            "{:?}",
            world.relief
        );
    }
}

#[test]
fn a_log_costs_where_it_lies_and_not_behind() {
    let log = Thing::block(Material::Bark, 5.1, 0.0, [0.2, 3.0, 0.18]);
    let grid = true_grid(&World::open(3).with(log).shoot(&Rig::new(640, 480)));
    assert!(grid.at(5.1, 0.0).max(grid.at(4.9, 0.0)) >= Some(50));
    assert_eq!([grid.at(4.4, 0.0), grid.at(7.0, 0.0)], [Some(0); 2]);
}

#[test]
fn stereo_frees_no_lane_across_a_trench() {
    for (x_m, length_m) in [(4.0, 0.6), (4.0, 0.9), (6.0, 1.5)] {
        let shot =
            World::open(3).on(Relief::Hole { x_m, length_m, width_m: 20.0, depth_m: 1.0 }).shoot(&rig());
        let grid = grid_of(&shot, &stereo_sensors(&shot), &shot.true_confidence());
        let is_free = |x_m: f32, y_m: f32| (0..50).contains(&grid.at(x_m, y_m).unwrap());
        for y_m in (-4..4).map(|lane| 0.25 * lane as f32) {
            assert!(
                is_free(x_m - 1.5, y_m) && !(0..8).all(|n| is_free(x_m + 0.25 * n as f32, y_m)),
                "{x_m}, {y_m}"
            );
        }
    }
}

#[test]
fn a_grid_that_misses_the_view_says_so_and_can_be_placed() {
    let rig = Rig { yaw_deg: 180.0, ..rig() };
    let mut shot = World::open(1).shoot(&rig);
    shot.camera.mounting = Some(rig.mounting());
    let (image, sensors) = (Appearance::Colour(shot.left.borrowed()), shot.depth_sensors());
    let observation = observe(&image, &sensors, Cpu::best());
    let confidence = shot.true_confidence();
    let evidence = observation.evidence(&confidence);
    assert!(evidence.misses(&evidence.cost_grid(&GridSpec::default())).is_some());
    let behind = evidence.cost_grid(&GridSpec { origin_m: [Some(-50.0), None], ..GridSpec::default() });
    assert_eq!(
        (evidence.misses(&behind), behind.at(-6.0, 0.0), behind.at(-30.0, 0.0)),
        (None, Some(0), Some(0))
    );
}

#[test]
fn a_ramp_is_free_and_a_bale_on_it_is_in_its_place() {
    let ramp = Relief::Ramp { x_m: 5.0, length_m: 60.0, slope_deg: 8.0 };
    let grid = true_grid(&World::open(4).on(ramp).with(Thing::bale(20.0, 3.0)).shoot(&rig()));
    assert!((4..30).all(|x_m| grid.at(x_m as f32, -1.0) == Some(0)));
    let marked = cells(&grid, |cost| cost >= 50);
    // On level ground its ray would never land. The slope is known only from where the ramp begins.
    let is_about_there = |&[x, y]: &[f32; 2]| (18.0..26.0).contains(&x) && (y / x - 0.15).abs() < 0.06;
    assert!(!marked.is_empty() && marked.iter().all(is_about_there), "{marked:?}");
}

#[test]
fn only_what_hangs_within_the_headroom_blocks_the_way() {
    for (height_m, cost) in [(1.8, 100), (2.7, 0)] {
        let beam = Thing::block(Material::Bark, 8.1, 0.0, [0.3, 6.0, 0.4]).raised(height_m);
        let grid = true_grid(&World::open(5).with(beam).shoot(&Rig { pitch_deg: 0.0, ..rig() }));
        assert_eq!(grid.at(8.1, 0.0), Some(cost));
    }
}

#[test]
fn a_mounting_places_the_grid_and_stands_in_for_range() {
    let rig = Rig { yaw_deg: 30.0, roll_deg: 5.0, x_m: 2.0, y_m: -1.0, ..rig() };
    let mut shot = World::open(6).with(Thing::block(Material::Stone, 8.1, 3.1, [0.2, 0.2, 1.0])).shoot(&rig);
    let labelled = |shot: &Shot| Sensors {
        labels: Some(shot.near_truth()),
        camera: Some(shot.camera),
        ..Sensors::default()
    };
    assert!(cells(&grid_of(&shot, &labelled(&shot), &shot.true_confidence()), |cost| cost != -1).is_empty());

    shot.camera.mounting = Some(Mounting { forward_m: 2.0, left_m: -1.0, ..rig.mounting() });
    assert_eq!(true_grid(&shot).at(8.1, 3.1), Some(100));
    let grid = grid_of(&shot, &labelled(&shot), &shot.true_confidence());
    assert_eq!([grid.at(8.1, 3.1), grid.at(7.0, 2.3), grid.at(14.2, 7.2)], [Some(98), Some(0), Some(-1)]);
}

#[test]
fn every_simd_level_and_number_of_cores_gives_one_grid() {
    let shot =
        World::meadow(7).with(Thing::bale(6.0, 1.0)).shoot(&Rig { roll_deg: 3.0, ..Rig::new(203, 151) });
    let (sensors, confidence) = (stereo_sensors(&shot), shot.true_confidence());
    let (image, spec) =
        (Appearance::Colour(shot.left.borrowed()), GridSpec { resolution_m: 0.07, ..GridSpec::default() });
    let expected = observe(&image, &sensors, Cpu::best()).evidence(&confidence).cost_grid(&spec);
    assert_eq!((expected.width, expected.height), (715, 715));
    for (name, cpu) in Cpu::levels() {
        assert!(
            observe(&image, &sensors, Cpu { cores: 3, ..cpu }).evidence(&confidence).cost_grid(&spec)
                == expected,
            "{name}"
        );
    }
}
