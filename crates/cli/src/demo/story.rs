//! The demo's picture: for each robot, its track on the course, and what it saw and had mapped early on.
//!
//! It is an SVG file that holds its own images, so that its words are set in the reader's fonts.

use anyhow::Context;
use base64::prelude::{BASE64_STANDARD, Engine};
use farfield_files::codec;
use farfield_raster::{Raster, Rgb, picture};
use farfield_sim::{Chart, Course, Rig};
use maud::{Markup, html};

use super::robot::{Robot, Role};
use crate::classify::{confidence, plane};
use crate::map::Map;

const MARGIN: usize = 24;
const COLUMN: usize = 600;
/// The course is drawn at twice the size that it is shown at, for fine screens.
const CHART_PX_PER_M: f32 = 10.0;
const CHART: Panel = Panel { left: 0, top: 62, width: COLUMN, height: 400 };
const VIEW: Panel = Panel { left: 0, top: 494, width: 352, height: 198 };
const MAP: Panel = Panel { left: 360, width: COLUMN - 360, ..VIEW };
/// The part of the map that is shown: its least and greatest corner, in the proportions of its panel.
const MAP_M: [[f64; 2]; 2] = [[-2.0, -19.75], [46.0, 19.75]];
const KEY_TOP: usize = 744;
const ORANGE: &str = "#d9480f";
const BLUE: &str = "#1565d8";

const STYLE: &str = "text { font: 15px system-ui, 'Segoe UI', Helvetica, Arial, sans-serif; fill: #aab3c0 }
.title { font-size: 24px; font-weight: 700; fill: #f2f4f7 }
.place { font-size: 26px; font-weight: 600; fill: #1e1e1e }
polyline { fill: none; stroke-linejoin: round; stroke-linecap: round }";

struct Panel {
    left: usize,
    top: usize,
    width: usize,
    height: usize,
}

impl Panel {
    /// `content` has its own coordinates, which run to `size`.
    fn show(&self, (width, height): (usize, usize), content: Markup) -> Markup {
        html! {
            svg x=(self.left) y=(self.top) width=(self.width) height=(self.height)
                viewBox={ "0 0 " (width) " " (height) } preserveAspectRatio="none" { (content) }
        }
    }

    fn caption(&self, words: &str) -> Markup {
        html! { text x=(self.left) y=(self.top - 8) { (words) } }
    }
}

pub fn draw(robots: &[Robot; 2]) -> anyhow::Result<String> {
    let chart = robots[0].course.chart(CHART_PX_PER_M);
    let (width, height) = (3 * MARGIN + 2 * COLUMN, KEY_TOP + MARGIN - 4);
    let page = html! {
        svg xmlns="http://www.w3.org/2000/svg" width=(width) height=(height) viewBox={ "0 0 " (width) " " (height) } {
            style { (STYLE) }
            defs { g #course { (photo(&chart.image)?) } }
            rect width=(width) height=(height) rx="12" fill="#12161c" {}
            @for (n, robot) in robots.iter().enumerate() {
                g transform={ "translate(" (MARGIN + n * (COLUMN + MARGIN)) " " (MARGIN) ")" } { (column(robot, &chart)?) }
            }
            (key(width, robots[0].role))
        }
    };
    Ok(page.into_string())
}

fn column(robot: &Robot, chart: &Chart) -> anyhow::Result<Markup> {
    let (rig, reply) = robot.early.as_ref().context("the robot stopped before it had seen anything")?;
    let measures = format!("Measures {} m ahead, and", rig.near_range_m);
    let (title, story, colour) = match robot.role {
        Role::RangeAlone => ("Range alone", format!("{measures} knows nothing beyond that."), ORANGE),
        Role::Farfield => {
            ("With Farfield", format!("{measures} learns from that to see much further."), BLUE)
        }
        Role::Scout => {
            ("The scout", "Range calls mud flat. It is slowed once, and learns how mud looks.".into(), ORANGE)
        }
        Role::Follower => {
            ("The follower", "Has never met mud, but its own node has the scout's models.".into(), BLUE)
        }
    };
    let mut tint = match robot.role {
        Role::RangeAlone => picture::labels(&plane(&reply.near_labels)?),
        _ => picture::confidence(&confidence(reply)?),
    };
    picture::mark_difficulty(&mut tint, &plane(&reply.difficulty)?);
    // The same view as the robot's, with more pixels.
    let sharp = Rig { width: 2 * rig.width, height: 2 * rig.height, focal_px: 2.0 * rig.focal_px, ..*rig };
    let view = picture::overlay(&robot.course.world.shoot_left(&sharp).left, tint);
    let outcome = robot.run.outcome();
    Ok(html! {
        text.title y="22" { (title) }
        text.title x=(COLUMN) y="22" text-anchor="end" {
            @if !outcome.arrived { "lost after " } (outcome.steps) " steps"
            @if robot.role.feels() { ", " (outcome.in_mud) " in mud" }
        }
        text y="48" { (story) }
        (CHART.show(chart.image.size(), track(robot, rig, chart, colour)))
        (VIEW.caption("Its view from the arrow"))
        (VIEW.show(view.size(), photo(&view)?))
        (MAP.caption("Its map at that moment"))
        (early_map(&Map::of(&reply.map)?, rig))
    })
}

fn track(robot: &Robot, early: &Rig, chart: &Chart, colour: &str) -> Markup {
    let pixels = robot.run.outcome().track.iter().map(|&place_m| chart.pixel(place_m));
    let points: String = pixels.map(|[x, y]| format!("{x:.0},{y:.0} ")).collect();
    let [[least_x_m, least_y_m], _] = Course::BOUNDS_M;
    let [bar_x, bar_y] = chart.pixel([least_x_m + 3.0, least_y_m + 3.0]);
    html! {
        use href="#course" {}
        polyline points=(points) stroke="#fff" stroke-width="13" {}
        polyline points=(points) stroke=(colour) stroke-width="8" {}
        (arrow(chart.pixel([early.x_m, early.y_m]), early, 2.2))
        @for (name, place_m) in [("Start", robot.course.start_m), ("Goal", robot.course.goal_m)] {
            @let [x, y] = chart.pixel(place_m);
            text.place x=(x) y=(y + 52.0) text-anchor="middle" { (name) }
        }
        rect x=(bar_x) y=(bar_y) width=(10.0 * CHART_PX_PER_M) height="5" fill="#1e1e1e" {}
        text.place x=(bar_x) y=(bar_y - 10.0) { "10 m" }
    }
}

fn early_map(Map { cells, resolution_m, origin_m }: &Map, rig: &Rig) -> Markup {
    let in_cells = |place_m: [f64; 2]| [0, 1].map(|axis| (place_m[axis] - origin_m[axis]) / resolution_m);
    let [[left, bottom], [right, top]] = MAP_M.map(|corner_m| in_cells(corner_m).map(|cell| cell as usize));
    let shown = Raster::from_fn(right - left, top - bottom, |x, y| cells.at(left + x, bottom + y));
    let drawn = picture::cost_grid(shown.pixels(), shown.width()).turned(1);
    let [x, y] = in_cells([rig.x_m.into(), rig.y_m.into()]).map(|cell| cell as f32);
    let content = html! {
        (image(drawn.size(), "png", &codec::encode_colour_png(&drawn)))
        (arrow([x - left as f32, top as f32 - y], rig, 0.8))
    };
    MAP.show(drawn.size(), content)
}

fn arrow([x, y]: [f32; 2], rig: &Rig, scale: f32) -> Markup {
    let transform = format!("translate({x:.1} {y:.1}) rotate({:.0}) scale({scale})", -rig.heading_deg);
    html! { path d="M10 0-8 7-4 0-8-7Z" transform=(transform) fill="#fff" stroke="#1e1e1e" stroke-width="1.5" {} }
}

fn key(width: usize, role: Role) -> Markup {
    let costly = if role.feels() { "difficult ground" } else { "likely obstacle" };
    let entries = [(0, "ground", 0), (90, costly, 100), (100, "obstacle", 254), (-1, "unknown", 364)];
    html! {
        @for (cost, name, left) in entries {
            @let [red, green, blue] = picture::cost_grid(&[cost], 1).at(0, 0);
            rect x=(MARGIN + left) y=(KEY_TOP - 12) width="13" height="13" fill=(format!("rgb({red},{green},{blue})")) stroke="#566070" {}
            text x=(MARGIN + left + 20) y=(KEY_TOP) { (name) }
        }
        text x=(width - MARGIN) y=(KEY_TOP) text-anchor="end" { "Simulated, with the same camera and planner. A step is a metre or a turn." }
    }
}

fn photo(picture: &Raster<Rgb>) -> anyhow::Result<Markup> {
    Ok(image(picture.size(), "jpeg", &codec::encode_jpeg(picture, 85)?))
}

fn image((width, height): (usize, usize), format: &str, file: &[u8]) -> Markup {
    html! { image width=(width) height=(height) href={ "data:image/" (format) ";base64," (BASE64_STANDARD.encode(file)) } {} }
}
