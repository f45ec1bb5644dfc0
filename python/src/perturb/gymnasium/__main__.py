"""Serve a registered Gymnasium environment. The experiment's `config:` goes to gymnasium.make."""

import gymnasium

from perturb._nested import adaptor_flags
from perturb.gymnasium import serve


def main() -> None:
    parser = adaptor_flags("python -m perturb.gymnasium", __doc__)
    parser.add_argument("env_id", metavar="ENV_ID", help="such as CartPole-v1, or MODULE:ID")
    parser.add_argument(
        "--not-reproducible", action="store_true", help="seeds do not reproduce it, or it is real"
    )
    flags = parser.parse_args()
    try:
        serve(
            flags.env_id,
            reproducible=False if flags.not_reproducible else None,
            capacity=flags.capacity,
            check_bounds=not flags.ignore_bounds,
        )
    except (gymnasium.error.Error, ImportError, ValueError) as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
