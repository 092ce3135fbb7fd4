"""The command line. The key comes from MOCK_MODEL_KEY."""

import argparse
import gc
import os

import mock_model
from mock_model.server import Server


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="mock_model", description=mock_model.__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("port", type=int, help="0 picks a free one")
    parser.add_argument("--host", default="127.0.0.1")
    args = parser.parse_args()
    key = os.environ.get("MOCK_MODEL_KEY")
    if not key:
        parser.error("set MOCK_MODEL_KEY to the key that clients must send")
    server = Server((args.host, args.port), key)
    gc.freeze()  # or every full collection walks the SDKs' types
    print("listening on", server.server_port, flush=True)
    server.serve_forever()


if __name__ == "__main__":
    main()
