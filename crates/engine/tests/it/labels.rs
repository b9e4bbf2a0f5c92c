use farfield_geometry::{Mounting, Sensors};
use farfield_raster::{GROUND, OBSTACLE, Raster};
use farfield_sim::{Light, Material, Relief, Rig, Shot, Thing, World};

use crate::{near_field, rig, roughened, shares, stereo_sensors};

#[track_caller]
fn assert_labelled(shot: &Shot, sensors: &Sensors, obstacle: Material, least_right: [f32; 2], what: &str) {
    let near = near_field(shot, sensors);
    assert_eq!(near.fault, None, "{what}");
    let (ground, other) = (shares(shot, &near, Material::Grass), shares(shot, &near, obstacle));
    assert!(ground[1] >= least_right[0] && ground[2] <= 0.01, "{what}: ground {ground:?}");
    // What lies within the ground threshold of the plane may pass for ground.
    assert!(
        other[2] >= least_right[1] && other[1] <= 0.25 * (1.05 - least_right[1]) + 0.05,
        "{what}: {other:?}"
    );
}

#[test]
fn the_plane_gives_the_cameras_pose_with_no_mounting_or_a_wrong_one() {
    let world = World::open(1).with(Thing::bale(6.0, 1.0));
    for (height_m, pitch_deg, roll_deg) in
        [(1.5, -5.0, 10.0), (0.25, 0.0, 0.0), (0.8, 35.0, -15.0), (2.5, 15.0, 3.0)]
    {
        let shot = roughened(&world.shoot(&Rig { height_m, pitch_deg, roll_deg, ..rig() }), 0.02);
        let wrong = Mounting {
            height_m: 1.1 * height_m,
            pitch_deg: pitch_deg + 15.0,
            roll_deg,
            ..Mounting::default()
        };
        for mounting in [None, Some(wrong)] {
            let mut sensors = shot.depth_sensors();
            sensors.camera.as_mut().unwrap().mounting = mounting;
            let plane = near_field(&shot, &sensors).plane.unwrap();
            assert!((plane.camera_height_m / height_m - 1.0).abs() < 0.01, "{plane:?}");
            assert!(
                (plane.pitch_deg() - pitch_deg).abs() + (plane.roll_deg() - roll_deg).abs() < 0.3,
                "{plane:?}"
            );
        }
    }
}

#[test]
fn a_camera_that_looks_steeply_down_needs_its_mounting() {
    let rig = Rig { pitch_deg: 90.0, ..rig() };
    let mut shot = World::open(1).shoot(&rig);
    assert!(near_field(&shot, &shot.depth_sensors()).plane.is_none());
    shot.camera.mounting = Some(rig.mounting());
    assert_eq!(shares(&shot, &near_field(&shot, &shot.depth_sensors()), Material::Grass)[1], 1.0);
}

#[test]
fn stereo_labels_hold_for_other_cameras() {
    let world = World::meadow(2).with(Thing::bale(5.0, -1.0));
    let light = Light { exposure: 0.1, ..Light::default() };
    for (world, rig) in [
        (&world, Rig { roll_deg: 10.0, ..rig() }),
        (&world.clone().lit(light), Rig { baseline_m: 0.5, near_range_m: 20.0, ..rig() }),
        (
            &world,
            Rig { baseline_m: 0.05, focal_px: 380.0, height_m: 0.4, near_range_m: 6.0, ..Rig::new(640, 480) },
        ),
        (&world, Rig { baseline_m: 0.12, focal_px: 520.0, pitch_deg: 15.0, ..Rig::new(1001, 563) }),
    ] {
        let shot = world.shoot(&rig);
        assert_labelled(&shot, &stereo_sensors(&shot), Material::Bale, [0.7, 0.8], &format!("{rig:?}"));
    }
}

#[test]
fn a_gentle_ramp_is_ground_and_what_stands_on_it_is_not() {
    for (x_m, length_m, slope_deg) in
        [(5.0, 30.0, 10.0), (3.2, 30.0, 15.0), (4.0, 2.5, 12.0), (5.0, 30.0, -6.0), (1.0, 30.0, 12.0)]
    {
        let world = World::open(3).on(Relief::Ramp { x_m, length_m, slope_deg }).with(Thing::bale(8.0, -2.0));
        let shot = world.shoot(&Rig { roll_deg: 4.0, ..rig() });
        let what = format!("{:?}", world.relief);
        assert_labelled(&shot, &stereo_sensors(&shot), Material::Bale, [0.85, 0.7], &what);
        let shot = roughened(&shot, 0.01);
        assert_labelled(&shot, &shot.depth_sensors(), Material::Bale, [0.95, 0.8], &what);
    }
}

#[test]
fn a_steep_bank_is_an_obstacle() {
    let shot = World::open(3).on(Relief::Ramp { x_m: 5.0, length_m: 30.0, slope_deg: 30.0 }).shoot(&rig());
    let sensors = shot.depth_sensors();
    let labels = near_field(&shot, &sensors).labels.unwrap();
    assert_eq!([labels.at(160, 90), labels.at(160, 220)], [OBSTACLE, GROUND]);
}

#[test]
fn holes_and_drop_offs_are_obstacles() {
    for (relief, least_right) in [
        (Relief::Hole { x_m: 4.0, length_m: 1.5, width_m: 1.5, depth_m: 1.0 }, 0.7),
        (Relief::DropOff { x_m: 5.0, depth_m: 0.4 }, 0.3),
        (Relief::DropOff { x_m: 3.4, depth_m: 0.6 }, 0.3),
    ] {
        let shot = World::open(4).on(relief).shoot(&rig());
        for sensors in [shot.depth_sensors(), stereo_sensors(&shot)] {
            let near = near_field(&shot, &sensors);
            let (ground, pit) = (shares(&shot, &near, Material::Grass), shares(&shot, &near, Material::Pit));
            assert!(ground[1] > 0.85 && pit[2] > 0.75 * least_right, "{relief:?}: {ground:?} {pit:?}");
        }
    }
}

#[test]
fn a_mounting_reveals_ground_that_is_all_below_a_drop() {
    let mut shot = World::open(4).on(Relief::DropOff { x_m: 1.0, depth_m: 1.0 }).shoot(&rig());
    shot.camera.mounting = Some(rig().mounting());
    let sensors = shot.depth_sensors();
    let near = near_field(&shot, &sensors);
    assert!(near.plane.is_none() && !near.labels.unwrap().pixels().contains(&GROUND));
}

#[test]
fn no_slice_of_a_wall_is_taken_for_the_ground() {
    for (x_m, pitch_deg, roll_deg, yaw_deg) in
        [(0.5, 8.0, 0.0, 0.0), (2.0, 0.0, 10.0, 25.0), (0.7, 20.0, -5.0, -30.0), (14.0, -20.0, 0.0, 0.0)]
    {
        let shot =
            World::open(5).with(Thing::wall(x_m)).shoot(&Rig { pitch_deg, roll_deg, yaw_deg, ..rig() });
        assert!(!shot.materials.pixels().contains(&Material::Grass), "{x_m}");
        let noisy = [0.0, 0.02, 0.06].map(|noise| roughened(&shot, noise));
        for sensors in noisy.iter().map(Shot::depth_sensors).chain([stereo_sensors(&shot)]) {
            let near = near_field(&shot, &sensors);
            assert!(near.plane.is_none() && near.fault.is_some(), "{x_m}: {:?}", near.plane);
            assert!(!near.labels.unwrap().pixels().contains(&GROUND), "{x_m}");
        }
    }
}

#[test]
fn a_wall_is_an_obstacle_down_to_its_foot() {
    let shot = World::open(5).with(Thing::wall(3.3)).shoot(&rig());
    assert_labelled(&shot, &shot.depth_sensors(), Material::Stone, [0.95, 0.95], "wall");
}

#[test]
fn readings_as_sparse_as_lidar_are_labelled_and_nothing_else_is() {
    let dense = World::meadow(6).with(Thing::bale(7.0, 1.0)).shoot(&Rig { roll_deg: 5.0, ..rig() });
    let mut random = fastrand::Rng::with_seed(6);
    let scattered = Raster::from_fn(320, 240, |_, _| random.f32() < 0.01);
    for kept in [scattered, Raster::from_fn(320, 240, |x, y| x % 3 == 0 && (y + x * x / 9000) % 10 == 0)] {
        let depth_m =
            Raster::from_fn(320, 240, |x, y| if kept.at(x, y) { dense.depth_m.at(x, y) } else { 0.0 });
        let shot = Shot { depth_m, ..dense.clone() };
        let sensors = shot.depth_sensors();
        let near = near_field(&shot, &sensors);
        assert_eq!(near.fault, None);
        let (labels, truth) = (near.labels.unwrap(), dense.near_truth());
        let of = |class| {
            (0..320 * 240).filter(|&at| kept.pixels()[at] && truth.pixels()[at] == class).collect::<Vec<_>>()
        };
        for class in [GROUND, OBSTACLE] {
            let right = of(class).into_iter().filter(|&at| labels.pixels()[at] == class).count();
            assert!(right * 10 >= of(class).len() * 7, "{class}: {right} of {}", of(class).len());
        }
        assert!(labels.pixels().iter().zip(kept.pixels()).all(|(&label, &kept)| kept || label == 0));
    }
}

#[test]
fn a_thin_pole_and_a_small_rock_are_not_specks() {
    let pole = Thing::block(Material::Bark, 6.0, 1.0, [0.03, 0.03, 2.0]);
    let shot = World::open(7)
        .with(pole)
        .with(Thing::block(Material::Stone, 7.0, -1.0, [0.3, 0.3, 0.35]))
        .shoot(&rig());
    for material in [Material::Bark, Material::Stone] {
        assert_labelled(&shot, &shot.depth_sensors(), material, [0.99, 0.6], &format!("{material:?}"));
    }
}
