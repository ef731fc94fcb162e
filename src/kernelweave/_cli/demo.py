"""``kernelweave demo``."""

import click


@click.command()
def demo() -> None:
    """Learn which measurements tell tumours apart, on data that scikit-learn ships."""
    from sklearn.datasets import load_breast_cancer
    from sklearn.model_selection import train_test_split

    import kernelweave as kw
    from kernelweave._cli.display import notice, show_model, working

    cancer = load_breast_cancer(as_frame=True)
    X, y = cancer.data, cancer.target_names[cancer.target]
    X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)
    notice(
        f"Wisconsin breast cancer: {len(X)} tumours, malignant or benign, with {X.shape[1]} "
        f"measurements each. Learning from {len(X_train)}, with one kernel for each measurement."
    )
    with working("Fitting"):
        kernels = kw.kernels.per_column(kw.kernels.Gaussian())
        model = kw.MKLClassifier(kernels).fit(X_train, y_train)
    show_model(model)
    print(f"\nHeld-out accuracy: {model.score(X_test, y_test):.1%} on {len(X_test)} tumours")
