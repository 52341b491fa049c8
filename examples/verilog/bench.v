// Loads the vectors, counts the mismatches, and logs what the unit gave for `softfloat verify`.
module bench;
    reg [31:0] vectors [0:65535];  // a[31:16] result[15:8] flags[4:0], as the first line of the file says
    reg [15:0] a;
    wire [7:0] result;
    wire [4:0] flags;
    integer i, log, mismatches = 0;

    f16_to_e5m2 unit (a, result, flags);

    initial begin
        $readmemh("vectors.hex", vectors);
        log = $fopen("results.txt", "w");
        for (i = 0; i < 65536; i = i + 1) begin
            a = vectors[i][31:16];
            #1 $fdisplay(log, "%h %h %h", a, result, flags);
            if (^vectors[i] === 1'bx || {result, flags} !== {vectors[i][15:8], vectors[i][4:0]})
                mismatches = mismatches + 1;
        end
        $fclose(log);
        $display("bench: %0d mismatches", mismatches);
    end
endmodule
