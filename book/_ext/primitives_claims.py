"""The reproduction report's rows for the primitives paper (Yang et al. 2013), whose project page has no numbers."""

from motionbook.experiments import format_estimate
from motionbook.experiments.questions.analysis import (
    NOT_RUN,
    REDUCED_SCALE,
    Claim,
    get_reduced_scale_verdict,
    is_interval_above,
    load_results,
)

DATASET_TITLES = {"weizmann": "Weizmann", "ucf101": "UCF101"}
PAPER_METHOD = "paper, string"
TUNED_METHOD = "tuned, string"


def evaluate_method_claims() -> list[Claim]:
    """Evaluate the paper's claims on the `paper` recipe, and report the `tuned` recipe's result beside each."""
    results_by_dataset = {title: load_results(f"primitives_{name}") for name, title in DATASET_TITLES.items()}
    wave_histograms = load_results("primitives_crops")["waves"]
    one_hand_primitives = {index for index, fraction in enumerate(wave_histograms["wave1"]) if fraction > 0.1}
    two_hand_primitives = {index for index, fraction in enumerate(wave_histograms["wave2"]) if fraction > 0.1}
    small_k_difference = load_results("primitives_ablation")["K = 10"]["1-shot"]
    levenshtein_scores = load_results("primitives_chalearn")["scores"]
    paper_levenshtein = levenshtein_scores["paper"]["own segments"]
    tuned_levenshtein = levenshtein_scores["tuned"]["own segments"]

    def compare_with_cuboids(location: str, paper_claim: str, protocol: str) -> Claim:
        """Return a claim that is supported if the `paper` recipe beats cuboids under `protocol` on every dataset."""
        sentences = []
        is_supported = True
        for title, results in results_by_dataset.items():
            accuracy = {method: estimates[protocol] for method, estimates in results["accuracy"].items()}
            text = {method: format_estimate(estimate, digits=0) for method, estimate in accuracy.items()}
            sentences.append(
                f"{title}: {text[PAPER_METHOD]} %, against {text['cuboids']}. Tuned: {text[TUNED_METHOD]}."
            )
            is_supported &= is_interval_above(accuracy[PAPER_METHOD], accuracy["cuboids"])
        return Claim(location, paper_claim, " ".join(sentences), get_reduced_scale_verdict(is_supported))

    def get_rand_index(title: str, method: str, centring: str = "centred") -> float:
        return results_by_dataset[title]["clustering"][centring][method]["adjusted Rand"]

    def format_rand_indices(title: str, method: str) -> str:
        return f"{get_rand_index(title, method):.2f} and {get_rand_index(title, method, 'not centred'):.2f}"

    return [
        Claim(
            "Figures 1 to 6",
            "Primitives can be drawn and put into words, and waving with one hand shares them with waving with two.",
            f"On Weizmann crops, the tuned form finds {len(two_hand_primitives)} in two-handed waving and "
            f"{len(one_hand_primitives)} in one-handed, of which {len(one_hand_primitives & two_hand_primitives)} are "
            "shared. Its thresholds were chosen partly for this. Chapter 9 draws each step.",
            get_reduced_scale_verdict(set() < one_hand_primitives < two_hand_primitives),
        ),
        Claim(
            "Discovery",
            "The value of K is not crucial.",
            "K = 10 in place of 50 changes the tuned form's one-shot accuracy on UCF101 by "
            f"{format_estimate(small_k_difference, digits=1)} points.",
            get_reduced_scale_verdict(max(map(abs, small_k_difference)) < 2),
        ),
        Claim(
            "Table 1",
            "Strings of primitives cluster videos into their classes, with centring and without.",
            "Adjusted Rand index, centred and not. "
            + " ".join(
                f"{title}: {format_rand_indices(title, PAPER_METHOD)}. "
                f"Tuned: {format_rand_indices(title, TUNED_METHOD)}."
                for title in results_by_dataset
            ),
            get_reduced_scale_verdict(all(get_rand_index(title, PAPER_METHOD) > 0.5 for title in results_by_dataset)),
        ),
        compare_with_cuboids("Figure 7", "From one example, primitives do better than Dollár's cuboids.", "1-shot"),
        compare_with_cuboids(
            "Table 2", "With many labels, they compete with the best methods. Our baseline is cuboids.", "best match"
        ),
        Claim(
            "Experiments",
            "They recognise strings of gestures from one example of each.",
            f"Levenshtein score on one batch of ChaLearn: {format_estimate(paper_levenshtein)}. Tuned: "
            f"{format_estimate(tuned_levenshtein)}. An empty prediction would score 1.",
            get_reduced_scale_verdict(paper_levenshtein[2] < 0.5),
        ),
    ]


def list_dataset_claims() -> list[Claim]:
    """Return a row for each dataset that the paper probably uses: its project page does not name them all."""
    loader_only = "The loader is tested on a miniature."
    # The fields of `Claim`, with the arguments of `motionbook reproduce` as the command.
    rows = [
        ("Weizmann", "93 videos.", "28 videos of 6 classes, and 36 crops of 4.", REDUCED_SCALE, "one-shot weizmann"),
        ("KTH", "599 videos.", "The loader is tested on one person's six.", NOT_RUN, "supervised kth"),
        ("UCF YouTube", "1,600 videos.", f"{loader_only} Ten classes of UCF101 stand in.", NOT_RUN, "one-shot ucf11"),
        ("UCF Sports", "150 videos.", loader_only, NOT_RUN, "supervised ucf_sports"),
        (
            "A composite",
            "It does not say of which datasets.",
            "37 videos of two, in 55 sequences.",
            REDUCED_SCALE,
            "clustering weizmann+kth",
        ),
        ("Keck gestures", "98 videos.", f"{loader_only} Puppets stand in.", NOT_RUN, "one-shot keck"),
        ("ChaLearn", "Batches of 47 videos.", "One batch.", REDUCED_SCALE, "sentences chalearn"),
        ("Cohn-Kanade", "593 sequences of faces.", f"{loader_only} Puppets stand in.", NOT_RUN, "one-shot cohn_kanade"),
    ]
    return [Claim(*fields, command=f"motionbook reproduce {arguments}") for *fields, arguments in rows]
