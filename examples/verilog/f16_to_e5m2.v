// float16 to float8_e5m2, to nearest with ties to even. Defining FAULT drops one bit from the sticky bit.
module f16_to_e5m2 (input [15:0] a, output [7:0] result, output [4:0] flags);
    wire is_nan = a[14:0] > 15'h7C00;
`ifdef FAULT
    wire sticky = |a[6:1];
`else
    wire sticky = |a[6:0];
`endif
    wire [6:0] rounded = a[14:8] + (a[7] & (sticky | a[8]));
    wire inexact = !is_nan && a[7:0] != 0;
    wire tiny = a[14:0] < 15'h03C0;  // from here up, three significant bits round to the least normal value

    assign result = {a[15], is_nan ? a[14:8] | 7'h02 : rounded};
    assign flags = {is_nan & !a[9], 1'b0, inexact && rounded == 7'h7C, inexact & tiny, inexact};
endmodule
