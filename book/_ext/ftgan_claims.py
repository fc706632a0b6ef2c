"""The reproduction report's rows for the FTGAN paper (Ohnishi et al. 2018)."""

from functools import partial

import torch

from motionbook import gan
from motionbook.experiments import format_estimate
from motionbook.experiments.questions.analysis import (
    DIFFERS,
    NOT_RUN,
    REDUCED_SCALE,
    REPRODUCED,
    Claim,
    get_reduced_scale_verdict,
    is_interval_above,
    load_results,
)

REFERENCE_PARAMETER_COUNT = 66_756_972  # in the four networks of the authors' code
PAPER_OPTIONS = "--preset full --recipe paper"

format_rounded = partial(format_estimate, digits=0)


def evaluate_generation_claims() -> list[Claim]:
    """Evaluate the claims about the architecture and the generated videos."""
    pretrained_results = load_results("shipped_scores")
    scores = pretrained_results["scores"]
    motion_mmd = {row_name: row.get("motion_mmd") for row_name, row in scores.items()}
    mmd_text = {row_name: format_rounded(estimate) for row_name, estimate in motion_mmd.items() if estimate}

    texture_accuracy = scores["TextureGAN"]["right_action"]
    frozen_accuracy = scores["frozen"]["right_action"]
    weizmann_accuracy = load_results("real_run")["scores"]["TextureGAN"]["right_action"]

    latent_effect = pretrained_results["handles"]["another z, same flow"]
    flow_effect = pretrained_results["handles"]["same z, another flow"]
    chance_effect = pretrained_results["handles"]["two real clips"]

    with torch.device("meta"):
        parameter_count = sum(parameter.numel() for parameter in gan.FTGAN(gan.Size()).parameters())
    # Dataset name, its title, and the percentages that preferred TextureGAN and FTGAN to VGAN.
    table1_rows = [("penn_action", "Penn Action", 72, 58), ("surreal", "SURREAL", 44, 54)]
    return [
        Claim(
            "Figures 1 and 2",
            f"The architecture. Its code has {REFERENCE_PARAMETER_COUNT:,} parameters.",
            f"{parameter_count:,} parameters, in layers of the same sizes.",
            REPRODUCED if parameter_count == REFERENCE_PARAMETER_COUNT else DIFFERS,
        ),
        Claim(
            "Figure 3",
            "TextureGAN generates plausible motion from unseen flow.",
            f"The fraction of clips in which a classifier finds the flow's action: {format_estimate(texture_accuracy)} "
            f"on held-out puppets, where frozen clips get {format_estimate(frozen_accuracy)}. On Weizmann crops, "
            f"{format_estimate(weizmann_accuracy)}.",
            get_reduced_scale_verdict(is_interval_above(texture_accuracy, frozen_accuracy)),
        ),
        Claim(
            "Figure 4",
            "FTGAN makes plausible motion from noise, though less clearly than from real flow.",
            f"Motion MMD on puppets: {mmd_text['FTGAN']} from noise, {mmd_text['TextureGAN']} from real flow, and "
            f"{mmd_text['shuffled']} for real clips with their frames shuffled.",
            get_reduced_scale_verdict(
                is_interval_above(motion_mmd["shuffled"], motion_mmd["FTGAN"])
                and is_interval_above(motion_mmd["FTGAN"], motion_mmd["TextureGAN"])
            ),
        ),
        Claim(
            "Figure 5",
            "FTGAN's motion is more realistic than VGAN's.",
            f"Motion MMD on puppets, after equal training time: {mmd_text['FTGAN']} for FTGAN, and "
            f"{mmd_text['VGAN']} for VGAN.",
            get_reduced_scale_verdict(is_interval_above(motion_mmd["VGAN"], motion_mmd["FTGAN"])),
        ),
        *(
            Claim(
                f"Table 1, {title}",
                f"People prefer TextureGAN to VGAN {texture_percentage} % of the time, and FTGAN {ftgan_percentage} %.",
                "The study is built. Nobody has voted.",
                NOT_RUN,
                f"motionbook reproduce table1 {dataset_name} {PAPER_OPTIONS}",
            )
            for dataset_name, title, texture_percentage, ftgan_percentage in table1_rows
        ),
        Claim(
            "Introduction",
            "Motion and appearance can be set independently.",
            f"On puppets, another z keeps the action in {format_rounded(latent_effect['same action (%)'])} % of clips, "
            f"against {format_rounded(chance_effect['same action (%)'])} % by chance. Another flow changes the "
            f"background by {flow_effect['background change'][0]:.1f} grey levels, and another z by "
            f"{latent_effect['background change'][0]:.0f}.",
            get_reduced_scale_verdict(
                is_interval_above(latent_effect["same action (%)"], chance_effect["same action (%)"])
                and is_interval_above(latent_effect["background change"], flow_effect["background change"])
            ),
        ),
        Claim(
            "Method",
            "Warping the first frame along the flow collapses, so TextureGAN is better.",
            f"Motion MMD on puppets, over 16 frames: {mmd_text['warping']} for warping, and "
            f"{mmd_text['TextureGAN']} for TextureGAN.",
            get_reduced_scale_verdict(is_interval_above(motion_mmd["warping"], motion_mmd["TextureGAN"])),
        ),
    ]


def evaluate_recognition_claims() -> list[Claim]:
    """Evaluate Table 2 on 10 UCF101 classes. A verdict is on the paper's comparison, not on its accuracy."""
    results = load_results("table2")
    trained_accuracy = results["accuracy"]["FTGAN"]
    untrained_accuracy = results["accuracy"]["untrained"]
    paper_recipe_accuracy = load_results("table2_paper")["accuracy"]["FTGAN"]
    fusion_gain = results["fusion gain"]["FTGAN"]["(all classes)"]
    split1_accuracy = results["splits"]["1"]
    split1_ftgan = split1_accuracy["FTGAN"]
    split1_supervised = split1_accuracy["two-stream, supervised"]
    # The paper's claim, the baseline's row in the record, and the FTGAN stream that it is compared with.
    baseline_comparisons = [
        (
            "VGAN from random weights scores 36.7 %, below both discriminators.",
            "VGAN, supervised from random weights",
            "texture",
        ),
        ("TGAN's discriminators score 38.6 and 23.3 %, below both.", "TGAN + SVM", "texture"),
        ("Pre-trained VGAN scores 49.3 %, below the fusion.", "VGAN + logistic regression", "fused"),
        ("Fine-tuned, it scores 52.1 %, below the fusion.", "VGAN, fine-tuned", "fused"),
    ]
    return [
        *(
            Claim(
                "Table 2",
                f"The {stream} discriminator learns features that score {published_accuracy} %.",
                f"{format_rounded(trained_accuracy[stream])} %, against {format_rounded(untrained_accuracy[stream])} % "
                f"untrained. With the paper's recipe, {format_rounded(paper_recipe_accuracy[stream])} % on split 1.",
                get_reduced_scale_verdict(results["lead over untrained"]["FTGAN"][stream][1] > 0),
            )
            for stream, published_accuracy in (("flow", 49.5), ("texture", 50.5))
        ),
        Claim(
            "Table 2",
            "Their fusion scores 60.9 %, so they learn complementary things.",
            f"{format_rounded(trained_accuracy['fused'])} %, which is {format_rounded(fusion_gain)} points from flow "
            "alone.",
            get_reduced_scale_verdict(fusion_gain[1] > 0),
        ),
        *(
            Claim(
                "Table 2",
                paper_claim,
                f"On split 1, {format_rounded(split1_accuracy[baseline]['texture'])} %. FTGAN's {stream} features "
                f"score {format_rounded(split1_ftgan[stream])} %.",
                get_reduced_scale_verdict(
                    is_interval_above(split1_ftgan[stream], split1_accuracy[baseline]["texture"])
                ),
            )
            for paper_claim, baseline, stream in baseline_comparisons
        ),
        Claim(
            "Table 2",
            "Supervised two-stream is far ahead: 73.0 % on RGB, 83.7 % on flow, and 88.0 % fused.",
            f"Our small one scores {format_rounded(split1_supervised['texture'])}, "
            f"{format_rounded(split1_supervised['flow'])} and {format_rounded(split1_supervised['fused'])} % on "
            f"split 1, where FTGAN's fusion scores {format_rounded(split1_ftgan['fused'])}.",
            get_reduced_scale_verdict(is_interval_above(split1_supervised["fused"], split1_ftgan["fused"])),
        ),
    ]


def list_dataset_claims() -> list[Claim]:
    """Return a row for each dataset of the paper, with the command that uses all of it."""
    return [
        Claim(
            "Penn Action",
            "2,326 videos, for Figures 3 to 5 and Table 1.",
            "The loader is tested on real label files and a miniature.",
            NOT_RUN,
            f"motionbook train penn_action --out run {PAPER_OPTIONS} --framing squash",
        ),
        Claim(
            "SURREAL",
            "12,538 videos to train on and 1,659 to test, for the same.",
            "The loader is tested on a miniature.",
            NOT_RUN,
            f"motionbook train surreal --out run {PAPER_OPTIONS} --framing squash",
        ),
        Claim(
            "UCF101",
            "13,320 videos of 101 classes, for Table 2.",
            "624 videos of 10 classes.",
            REDUCED_SCALE,
            f"motionbook reproduce table2 ucf101 {PAPER_OPTIONS} --framing squash",
        ),
    ]
