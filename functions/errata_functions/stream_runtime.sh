#!/bin/sh
# Lambda's AWS_LAMBDA_EXEC_WRAPPER. It is given Python and the usual runtime client, and starts ours instead.
exec "$1" -u -m errata_functions.stream_runtime
