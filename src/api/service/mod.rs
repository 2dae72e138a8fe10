//! The service's own routes: probes and metrics.

mod health;
pub mod prometheus;

use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::app::App;

pub fn routes() -> OpenApiRouter<App> {
    prometheus::install_recorder();
    OpenApiRouter::new()
        .routes(routes!(health::check_health))
        .routes(routes!(health::check_readiness))
        .routes(routes!(prometheus::get_metrics))
}
