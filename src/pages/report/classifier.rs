//! The report's section on `train_classifier`.

use maud::{Markup, html};

use crate::operations::TrainClassifierResult;
use crate::pages::parts::{count, decimal, every_figure, facts, heading};
use crate::pages::plot::{Axes, Series, Style, plot};

pub fn section(result: &TrainClassifierResult) -> Markup {
    let TrainClassifierResult { model, trained, held_out, auc, precision_recall, seconds } = result;
    let points = precision_recall.iter().map(|point| (point.recall, point.precision));
    html! {
        (heading("Classifier", *seconds))
        (facts([
            ("Model", model.to_string()),
            ("Positive examples", count(trained.positive)),
            ("Negative examples", count(trained.negative)),
            ("Held out", count(held_out.positive + held_out.negative)),
            ("AUC", decimal(*auc)),
        ]))
        @if auc.is_some() {
            (plot(
                "Precision and recall on the holdout",
                Axes { x: "Recall", y: "Precision", style: Style::Curves },
                &[Series::new("positive", points)],
            ))
        }
        (every_figure(result))
    }
}
