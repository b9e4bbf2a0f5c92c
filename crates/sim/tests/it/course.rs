use farfield_sim::{CostMap, Course, PerfectSight, Rig};
use nalgebra::{Point3, Vector3};

#[test]
fn range_alone_drives_into_the_dead_ends_that_far_sight_goes_round() {
    for seed in 1..=3 {
        let [far, near] = [60.0, 10.0].map(|range_m| Course::new(seed).drive_by_sight(range_m));
        assert!(far.arrived && near.arrived && far.collisions + near.collisions == 0, "{seed}");
        assert!(far.steps < 120 && far.track.len() == far.steps + 1, "{seed}: {}", far.steps);
        assert!((1.5..2.1).contains(&(near.steps as f32 / far.steps as f32)), "{seed}: {}", near.steps);
    }
}

#[test]
fn a_blind_vehicle_collides_and_never_passes_through() {
    let course = Course::new(1);
    let mut run = course.run();
    run.max_steps = 60;
    while !run.is_over() {
        run.step(&CostMap::unknown(1.0));
    }
    let outcome = run.outcome();
    assert!(outcome.collisions > 0 && !outcome.arrived);
    assert!(outcome.track.iter().all(|&place| course.clearance_m(place) >= Course::VEHICLE_RADIUS_M));
}

#[test]
fn graded_costs_turn_the_planner_away() {
    let course = Course::new(2);
    let (mut run, mut eye) = (course.run(), PerfectSight::new(&course, 60.0));
    while !run.is_over() {
        let mut map = eye.look(&run.rig()).clone();
        map.cells.iter_mut().for_each(|cost| *cost = (*cost).min(98));
        run.step(&map);
    }
    assert!(run.outcome().steps < 120 && run.outcome().collisions == 0, "{:?}", run.outcome());
}

#[test]
fn an_eye_that_maps_each_shot_by_its_pose_arrives() {
    let course =
        Course { rig: Rig { focal_px: 52.0, baseline_m: 0.8, ..Rig::new(80, 45) }, ..Course::new(3) };
    // Not on the planner's own cells, nor at its origin.
    let (width, height) = (400, 250);
    let mut map = CostMap {
        origin_m: [-3.1, -37.3],
        resolution_m: 0.3,
        width,
        height,
        cells: vec![-1; width * height],
    };
    let outcome = course.drive(|shot, pose| {
        for (index, &depth_m) in
            shot.depth_m.pixels().iter().enumerate().filter(|&(_, &depth_m)| depth_m > 0.0)
        {
            let ray = Vector3::new((index % 80) as f32 - 39.5, (index / 80) as f32 - 22.0, 52.0) / 52.0;
            let point = (pose * course.rig.robot_from_camera()).cast() * Point3::from(ray * depth_m);
            if point.z > course.world.relief.height_m(point.x, point.y) + 0.4 {
                map.cells[((point.y + 37.3) / 0.3) as usize * width + ((point.x + 3.1) / 0.3) as usize] =
                    CostMap::LETHAL;
            }
        }
        map.clone()
    });
    assert!(outcome.arrived && outcome.collisions == 0, "{outcome:?}");
}

#[test]
fn a_chart_shows_a_track_where_it_went() {
    let mut chart = Course::new(1).chart(4.0);
    chart.track(&[[-20.0, 30.0], [10.0, 30.0]], [255, 0, 0]);
    assert_eq!(chart.image.size(), (480, 320));
    assert_eq!(chart.image.at(40, 40), [255, 0, 0]);
    assert_ne!(chart.image.at(40, 280), [255, 0, 0]);
}
