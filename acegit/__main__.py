from acegit.cli.main import main

main(prog_name="acegit")
