use farfield_sim::{CostMap, Course, PerfectSight, Pricing, nav2_map};

const SHIPPED: &str = include_str!("../../../../deploy/ros2/config/nav2_costmap.yaml");
/// The changes that give Nav2's usual planner and costmap, on the plain map.
const USUAL: [(&str, &str); 3] = [
    ("nav2_smac_planner::SmacPlanner2D", "nav2_navfn_planner::NavfnPlanner"),
    ("track_unknown_space: false", "track_unknown_space: true"),
    ("farfield/nav2_map", "farfield/map"),
];

fn shipped_with(changes: &[(&str, &str)]) -> Result<Pricing, String> {
    let change = |yaml: String, &(old, new): &(&str, &str)| {
        assert!(yaml.contains(old), "{old}");
        yaml.replace(old, new)
    };
    changes.iter().fold(SHIPPED.into(), change).parse().map(Pricing::Nav2)
}

#[test]
fn the_topic_is_the_one_that_the_node_publishes() {
    let rows =
        include_str!("../../../../tests/fixtures/nav2_map.txt").lines().filter(|row| !row.starts_with('#'));
    let cells = Vec::from_iter(rows.flat_map(str::split_whitespace).map(|cost| cost.parse::<i8>().unwrap()));
    let (before, after) = cells.split_at(cells.len() / 2);
    let (width, height) = (16, before.len() / 16);
    let map = CostMap { origin_m: [0.0; 2], resolution_m: 0.25, width, height, cells: before.into() };
    assert_eq!(nav2_map(&map, 0.5).cells, after);
}

#[test]
fn navfn_prices_a_graded_cell_below_an_unknown_one_and_inflates_only_lethal_ones() {
    let pricing = shipped_with(&USUAL).unwrap();
    let mut map = CostMap::unknown(0.25);
    let row = 100 * map.width;
    map.cells[row..][..60].fill(CostMap::FREE);
    (map.cells[row + 10], map.cells[row + 40]) = (80, CostMap::LETHAL);
    let prices = &pricing.prices(&map, &[], [0.0; 2].into()).1[row..];
    // 80 is 203 to Nav2. A cell that is 0.25 m past the robot's radius gets 252 exp(-5 x 0.25), or 72.
    let expected = [1.0, 212.0 / 50.0, f32::INFINITY, 107.0 / 50.0, 1.0, 253.0 / 50.0];
    assert_eq!([9, 10, 42, 43, 47, 60].map(|x| prices[x]), expected);
}

/// With a map on which only what is near is lethal, as Farfield's is.
fn steps(pricing: Pricing) -> usize {
    let course = Course::new(2);
    let mut run = course.run();
    (run.pricing, run.max_steps) = (pricing, 130);
    let [mut far, mut near] = [60.0, 10.0].map(|range_m| PerfectSight::new(&course, range_m));
    while !run.is_over() {
        let mut map = far.look(&run.rig()).clone();
        for (cost, &measured) in map.cells.iter_mut().zip(&near.look(&run.rig()).cells) {
            *cost = measured.max((*cost).min(80));
        }
        run.step(&map);
    }
    assert_eq!(run.outcome().collisions, 0);
    run.outcome().steps
}

#[test]
fn the_shipped_configuration_goes_round_a_far_hedge_and_navfn_heads_through_it() {
    let [shipped, navfn] = [&[][..], &USUAL].map(|changes| steps(shipped_with(changes).unwrap()));
    assert!(shipped < 120 && navfn == 130, "{shipped} {navfn}");
}

#[test]
fn a_file_that_cannot_be_simulated_is_refused_with_the_cause() {
    for (change, cause) in [
        (("rolling_window: true", "rolling_window: false"), "rolling_window"),
        (("resolution: 0.25", "resolution: 0.0"), "resolution: expected"),
        (("farfield/nav2_map", "map"), "map_topic"),
        (("width: 220", "width: wide"), "global_costmap: invalid type"),
        (("planner_server:", "planner_server: ["), "line"),
    ] {
        let refusal = shipped_with(&[change]).unwrap_err();
        assert!(refusal.contains(cause), "{refusal}");
    }
}
