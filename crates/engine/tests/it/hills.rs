use farfield_geometry::{Params, Sensors, segment_ground};
use farfield_parallel::Cpu;
use farfield_raster::Appearance;
use farfield_sim::{Material, Relief, Rig, Shot, Thing, World};

use crate::grid::{cells, grid_of, true_grid};
use crate::{near_field, rig, shares};

#[test]
fn crests_dips_and_side_slopes_are_ground_and_what_stands_on_them_is_not() {
    for seed in 0..24 {
        let world = World::open(seed).on(Relief::rolling(seed, 15.0, 40.0)).with(Thing::bale(7.0, 1.0));
        let rig = Rig { roll_deg: seed as f32 - 12.0, ..rig() };
        let clean = world.shoot_left(&rig);
        let mut shot = clean.clone().with_stereo_noise(0.05, seed);
        shot.camera.mounting = Some(rig.mounting());
        for pose in [None, Some(world.pose(&rig).into())] {
            let sensors = Sensors { pose, ..shot.depth_sensors() };
            let near = near_field(&shot, &sensors);
            let [grass, bale] = [Material::Grass, Material::Bale].map(|of| shares(&clean, &near, of));
            assert!(grass[1] > 0.9 && grass[2] < 0.01 && bale[2] > 0.8, "{seed}: {grass:?} {bale:?}");
            let lethal = cells(&grid_of(&shot, &sensors, &shot.true_confidence()), |cost| cost == 100);
            assert!(!lethal.is_empty(), "{seed}");
            assert!(lethal.iter().all(|[x, y]| (x - 7.0).hypot(y - 1.0) < 2.0), "{seed}: {lethal:?}");
        }
    }
}

#[test]
fn cost_rises_with_slope_to_the_robots_limit() {
    let cost = |slope_deg| {
        let ramp = Relief::Ramp { x_m: 4.0, length_m: 30.0, slope_deg };
        true_grid(&World::open(1).on(ramp).shoot(&rig())).at(6.5, 0.0).unwrap()
    };
    let costs = [5.0, 13.0, 21.0, 32.0].map(cost);
    assert!(matches!(costs, [0, 1..=49, 50..=98, 100]), "{costs:?}");
}

#[test]
fn a_pose_shows_that_ground_which_looks_level_is_steep() {
    let mut shot = World::open(1).shoot(&rig());
    shot.camera.mounting = Some(rig().mounting());
    let cost = |pitch_deg: f64| {
        let pose = nalgebra::Isometry3::rotation(nalgebra::Vector3::y() * pitch_deg.to_radians());
        let sensors = Sensors { pose: Some(pose.into()), ..shot.depth_sensors() };
        grid_of(&shot, &sensors, &shot.true_confidence()).at(5.0, 0.0).unwrap()
    };
    let costs = [0.0, -13.0, -24.0].map(cost);
    assert!(matches!(costs, [0, 1..=49, 98..=100]), "{costs:?}");
}

#[test]
fn every_simd_level_finds_one_ground() {
    let shot: Shot = World::meadow(3).on(Relief::rolling(3, 15.0, 40.0)).shoot(&Rig::new(203, 151));
    let (image, sensors) = (Appearance::Colour(shot.left.borrowed()), shot.depth_sensors());
    let kinds = |cpu| segment_ground(&image, &sensors, &Params::default(), cpu).kinds;
    for (name, cpu) in Cpu::levels() {
        assert!(kinds(cpu) == kinds(Cpu::best()), "{name}");
    }
}
