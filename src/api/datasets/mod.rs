//! The routes for datasets and their rows.

pub mod dataset;
pub mod sequences;

use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::app::App;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(dataset::list_datasets))
        .routes(routes!(dataset::get_dataset, dataset::delete_dataset))
        .routes(routes!(dataset::download_dataset_file))
        .routes(routes!(dataset::download_dataset_archive))
        .routes(routes!(sequences::list_sequences))
}
