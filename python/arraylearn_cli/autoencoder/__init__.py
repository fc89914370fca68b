"""`arraylearn autoencoder`"""

import click

from arraylearn_cli.autoencoder import evaluate, simulate, train

autoencoder = click.Group(
    "autoencoder",
    help="Learn a binary code for one kind of radio signal.",
    commands=[simulate.simulate, train.train, evaluate.evaluate],
)
