//! The routes for models.

mod imports;
mod model;

use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::app::App;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(model::list_models))
        .routes(routes!(model::get_model, model::delete_model))
        .routes(routes!(model::download_model_file))
        .routes(routes!(model::download_model_archive))
        .routes(routes!(imports::import_hub_model))
        .routes(routes!(imports::upload_model))
}
